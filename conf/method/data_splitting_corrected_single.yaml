description: Mirror statistics of one split, corrected for the error
_tags_: [ours]
_target_: simstudy.methods.rivals.resampling.DataSplitting
corrected: true
splits: 1
penalty: 2.0
