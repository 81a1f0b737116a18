description: The root of the mean squared error
_target_: simstudy.measures.estimation.RMSE
over: signals
