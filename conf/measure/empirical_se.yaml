description: The standard deviation of the estimates
_target_: simstudy.measures.estimation.EMPIRICAL_SE
over: signals
