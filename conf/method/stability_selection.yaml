description: Stability selection, by Lasso fits to complementary pairs of half-samples, ignoring the
  measurement error
_target_: simstudy.methods.rivals.resampling.StabilitySelection
