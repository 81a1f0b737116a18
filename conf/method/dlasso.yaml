description: The debiased Lasso, which tests each coefficient and ignores the measurement error
_target_: simstudy.methods.debiased.DLasso
