description: Debiased and score statistics combined; new in simstudy
_tags_: [ours]
_target_: simstudy.methods.plus.DCoCoLassoPlus
