description: The distilled conditional randomisation test, on the best prediction of the true
  variables from the noisy ones
_target_: simstudy.methods.rivals.crt.DistilledCrt
