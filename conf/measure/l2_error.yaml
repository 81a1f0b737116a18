description: The ℓ₂ norm of coef − β
display_name: L2 error
_target_: simstudy.measures.recovery.l2_error
