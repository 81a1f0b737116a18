description: DCoCoLasso-FDP, which debiases a Lasso that is corrected for the measurement error and
  tests each coefficient, with a penalty that is scaled to the noise
_target_: simstudy.methods.debiased.DCoCoLasso
