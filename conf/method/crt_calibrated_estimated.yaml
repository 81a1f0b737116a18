description: The distilled test with a Ledoit–Wolf covariance
_target_: simstudy.methods.rivals.crt.DistilledCrt
known_covariance: false
