description: Support of the matrix uncertainty selector; has no α
_target_: simstudy.methods.rivals.mu_selector.MuSelector
