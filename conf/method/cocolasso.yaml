description: The variables kept by Datta and Zou's CoCoLasso, a Lasso corrected for the measurement
  error, with a cross-validated penalty and no target error rate
_target_: simstudy.methods.lassos.CoCoLassoSupport
