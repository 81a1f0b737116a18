description: Mirror statistics of one split, blind to the error
_target_: simstudy.methods.rivals.resampling.DataSplitting
splits: 1
penalty: 2.0
