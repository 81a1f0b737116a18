description: "Ours, not the paper's: debiased and score statistics combined"
_target_: simstudy.methods.plus.DCoCoLassoPlus
