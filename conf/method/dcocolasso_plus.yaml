description: "Ours, not the paper's: debiased and score statistics combined"
_tags_: [ours]
_target_: simstudy.methods.plus.DCoCoLassoPlus
