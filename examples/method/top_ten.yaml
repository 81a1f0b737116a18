description: A scikit-learn selector
_target_: sklearn.feature_selection.SelectKBest
k: 10
score_func: {_target_: sklearn.feature_selection.f_regression, _partial_: true}
