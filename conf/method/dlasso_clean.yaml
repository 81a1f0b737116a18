description: The debiased Lasso on the true variables, to show what the measurement error costs
_target_: simstudy.methods.debiased.DLasso
clean: true
