description: The paper's DCoCoLasso-FDP, with scaled tuning
_target_: simstudy.methods.debiased.DCoCoLasso
