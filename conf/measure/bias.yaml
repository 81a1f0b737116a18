description: The mean of estimate less truth
_target_: simstudy.measures.estimation.BIAS
over: signals
