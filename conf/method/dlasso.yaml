description: Debiased Lasso with the same threshold, blind to the error
_target_: simstudy.methods.debiased.DLasso
