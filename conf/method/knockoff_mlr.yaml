description: Knockoff+ with masked likelihood ratio statistics, on the best prediction of the true
  variables from the noisy ones
_tags_: [knockoff]
_target_: simstudy.methods.rivals.knockoff_mlr.KnockoffMlr
