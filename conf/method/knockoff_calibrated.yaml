description: Gaussian knockoff+ on the best prediction of the true variables from the noisy ones,
  which is exact for Gaussian variables and errors
_tags_: [knockoff]
_target_: simstudy.methods.knockoff.Knockoff
calibrated: true
