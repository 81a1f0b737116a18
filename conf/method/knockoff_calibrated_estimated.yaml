description: Gaussian knockoff+ on the best prediction of the true variables, with a Ledoit–Wolf
  estimate of the covariance
_tags_: [knockoff]
_target_: simstudy.methods.knockoff.Knockoff
calibrated: true
known_covariance: false
