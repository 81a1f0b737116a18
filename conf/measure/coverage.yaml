description: The share of 95% intervals that hold the truth
_target_: simstudy.measures.estimation.COVERAGE
over: signals
