description: DCoCoLasso-FDP tuned by corrected cross-validation
_target_: simstudy.methods.debiased.DCoCoLasso
tuning: cv
