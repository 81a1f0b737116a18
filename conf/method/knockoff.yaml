description: Gaussian knockoff+ with the Lasso's coefficients, ignoring the measurement error
_tags_: [knockoff]
_target_: simstudy.methods.knockoff.Knockoff
