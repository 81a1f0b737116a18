description: Gaussian knockoff+ on Z, blind to the error
_tags_: [knockoff]
_target_: simstudy.methods.knockoff.Knockoff
