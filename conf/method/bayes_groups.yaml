description: The method bayes_calibrated, which also reports groups of similar variables that hold a
  signal
_tags_: [ours]
_target_: simstudy.methods.bayes.BayesCalibrated
groups: true
