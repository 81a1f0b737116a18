description: A p-value for each variable, from the part of it that the others do not explain,
  corrected for the measurement error
_tags_: [ours]
_target_: simstudy.methods.plus.DCoCoLassoPlus
