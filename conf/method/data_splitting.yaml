description: Mirror statistics over 50 splits, blind to the error
_target_: simstudy.methods.rivals.resampling.DataSplitting
