description: bayes_calibrated, told that there is no error
_tags_: [ours]
_target_: simstudy.methods.rivals.bayes_blind.BayesBlind
