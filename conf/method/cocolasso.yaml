description: Support of cross-validated CoCoLasso; has no α
_target_: simstudy.methods.lassos.CoCoLassoSupport
