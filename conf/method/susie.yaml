description: Sum of single effects on E[X|Z]
_target_: simstudy.methods.rivals.susie.Susie
