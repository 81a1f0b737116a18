description: The variables kept by Loh and Wainwright's constrained Lasso, which corrects for the
  measurement error and has no target error rate
_target_: simstudy.methods.rivals.corrected_lasso.CorrectedLasso
