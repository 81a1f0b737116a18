description: Data splitting with mirror statistics, over 50 splits, corrected for the measurement
  error
_tags_: [ours]
_target_: simstudy.methods.rivals.resampling.DataSplitting
corrected: true
offset: 0.5 # with 1, its FDR is a tenth of alpha and its power far less
