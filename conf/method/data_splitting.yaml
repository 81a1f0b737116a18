description: Data splitting with mirror statistics, over 50 splits, ignoring the measurement error
_target_: simstudy.methods.rivals.resampling.DataSplitting
