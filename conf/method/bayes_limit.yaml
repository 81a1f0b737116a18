description: The Bayes rule given Σ, the noise SD and the signals' sizes
_target_: simstudy.methods.bayes.BayesLimit
