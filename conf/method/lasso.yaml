description: Support of the cross-validated Lasso; has no α
_target_: simstudy.methods.lassos.Lasso
