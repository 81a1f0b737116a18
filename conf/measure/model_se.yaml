description: The root of the mean reported variance
_target_: simstudy.measures.estimation.MODEL_SE
over: signals
