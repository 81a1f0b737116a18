description: Support of Loh and Wainwright's constrained Lasso; has no α
_target_: simstudy.methods.rivals.corrected_lasso.CorrectedLasso
