description: Debiased Lasso on the unobserved X
_target_: simstudy.methods.debiased.DLasso
clean: true
