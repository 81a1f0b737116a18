description: Data splitting with mirror statistics, from one split, ignoring the measurement error
_target_: simstudy.methods.rivals.resampling.DataSplitting
splits: 1
penalty: 2.0
