description: The paper's variant with Σ⁻¹ in place of node-wise fits
_target_: simstudy.methods.debiased.DCoCoLasso
known_covariance: true
