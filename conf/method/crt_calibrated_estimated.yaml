description: The distilled conditional randomisation test, on the best prediction of the true
  variables, with their covariance estimated
_target_: simstudy.methods.rivals.crt.DistilledCrt
known_covariance: false
