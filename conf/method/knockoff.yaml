description: Gaussian knockoff+ on Z, blind to the error
_target_: simstudy.methods.knockoff.Knockoff
