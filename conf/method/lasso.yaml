description: The variables kept by a cross-validated Lasso, which ignores the measurement error and
  has no target error rate
_target_: simstudy.methods.lassos.Lasso
