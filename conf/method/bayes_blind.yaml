description: The method bayes_calibrated, ignoring the measurement error
_tags_: [ours]
_target_: simstudy.methods.rivals.bayes_blind.BayesBlind
