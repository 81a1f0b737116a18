description: bayes_calibrated, which also reports groups that hold a signal
_tags_: [ours]
_target_: simstudy.methods.bayes.BayesCalibrated
groups: true
