description: The distilled test with the columns' law estimated
_target_: simstudy.methods.rivals.crt.DistilledCrt
known_covariance: false
