description: Sum of single effects with a Ledoit–Wolf covariance
_target_: simstudy.methods.rivals.susie.Susie
known_covariance: false
