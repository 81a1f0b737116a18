description: Knockoff+ on Z with a Ledoit–Wolf covariance
_tags_: [knockoff]
_target_: simstudy.methods.knockoff.Knockoff
known_covariance: false
