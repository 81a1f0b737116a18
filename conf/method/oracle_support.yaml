description: Corrected estimates for the true signals alone, as a yardstick for the width of
  intervals
_target_: simstudy.methods.oracle.OracleSupport
