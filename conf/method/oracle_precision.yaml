description: The debiasing step with the true β and Σ⁻¹
_target_: simstudy.methods.debiased.OraclePrecision
