description: The Bayes rule given Σ, the noise SD and the signals' sizes
_tags_: [limit]
_target_: simstudy.methods.bayes.BayesLimit
