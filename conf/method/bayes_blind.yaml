description: bayes_calibrated, told that there is no error
_target_: simstudy.methods.rivals.bayes_blind.BayesBlind
