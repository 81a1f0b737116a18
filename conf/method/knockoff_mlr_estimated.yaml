description: Masked likelihood ratios with a Ledoit–Wolf covariance
_tags_: [knockoff]
_target_: simstudy.methods.rivals.knockoff_mlr.KnockoffMlr
known_covariance: false
