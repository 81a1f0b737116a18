description: Calibrated knockoff+ with a Ledoit–Wolf covariance
_tags_: [knockoff]
_target_: simstudy.methods.knockoff.Knockoff
calibrated: true
known_covariance: false
