description: The sum of single effects (SuSiE), on the best prediction of the true variables from
  the noisy ones
_target_: simstudy.methods.rivals.susie.Susie
