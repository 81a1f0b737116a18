description: Ranks by a posterior on E[X | Z], and estimates the FDP without its prior
_tags_: [ours]
_target_: simstudy.methods.bayes.BayesCalibrated
