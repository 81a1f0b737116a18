description: The sum of single effects (SuSiE), on the best prediction of the true variables, with a
  Ledoit–Wolf estimate of the covariance
_target_: simstudy.methods.rivals.susie.Susie
known_covariance: false
