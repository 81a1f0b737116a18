description: The debiased test of DCoCoLasso-FDP with nothing to estimate, as a yardstick for such
  tests
_target_: simstudy.methods.debiased.OraclePrecision
