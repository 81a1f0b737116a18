description: Inclusion probabilities from a spike-and-slab posterior on E[X | Z]
_tags_: [ours]
_target_: simstudy.methods.bayes.BayesCalibrated
