description: Data splitting with mirror statistics, from one split, corrected for the measurement
  error
_tags_: [ours]
_target_: simstudy.methods.rivals.resampling.DataSplitting
corrected: true
splits: 1
penalty: 2.0
