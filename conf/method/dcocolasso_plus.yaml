description: A p-value from each column's own z; new in simstudy
_tags_: [ours]
_target_: simstudy.methods.plus.DCoCoLassoPlus
