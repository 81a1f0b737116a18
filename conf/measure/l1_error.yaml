description: The ℓ₁ norm of coef − β
display_name: L1 error
_target_: simstudy.measures.recovery.l1_error
