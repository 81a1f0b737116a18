description: DCoCoLasso-FDP, with the true inverse covariance of X in place of its estimate
_target_: simstudy.methods.debiased.DCoCoLasso
known_covariance: true
