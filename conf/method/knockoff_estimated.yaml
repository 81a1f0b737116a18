description: Gaussian knockoff+ with a Ledoit–Wolf estimate of the covariance, ignoring the
  measurement error
_tags_: [knockoff]
_target_: simstudy.methods.knockoff.Knockoff
known_covariance: false
