description: The Bayes rule that knows Σ, the noise SD and the signals' sizes, as a yardstick for
  power
_tags_: [limit]
_target_: simstudy.methods.bayes.BayesLimit
