description: Knockoff+ on E[X|Z] with masked likelihood ratios
_tags_: [knockoff]
_target_: simstudy.methods.rivals.knockoff_mlr.KnockoffMlr
