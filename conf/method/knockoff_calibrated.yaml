description: Knockoff+ on E[X|Z]; exact for Gaussian X and errors
_tags_: [knockoff]
_target_: simstudy.methods.knockoff.Knockoff
calibrated: true
