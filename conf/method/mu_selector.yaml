description: The variables kept by the matrix uncertainty selector, which allows for an error of
  unstated size and has no target error rate
_target_: simstudy.methods.rivals.mu_selector.MuSelector
