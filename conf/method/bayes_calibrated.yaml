description: A Bayesian regression, corrected for the measurement error, ranks the variables, and a
  test that does not rely on its prior decides how many to select
_tags_: [ours]
_target_: simstudy.methods.bayes.BayesCalibrated
