description: Complementary pairs of Lasso fits, blind to the error
_target_: simstudy.methods.rivals.resampling.StabilitySelection
