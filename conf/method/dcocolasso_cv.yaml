description: DCoCoLasso-FDP, with its penalty chosen by cross-validation that is corrected for the
  measurement error
_target_: simstudy.methods.debiased.DCoCoLasso
tuning: cv
