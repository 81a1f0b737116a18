description: Knockoff+ with masked likelihood ratio statistics, on the best prediction of the true
  variables, with a Ledoit–Wolf estimate of the covariance
_tags_: [knockoff]
_target_: simstudy.methods.rivals.knockoff_mlr.KnockoffMlr
known_covariance: false
