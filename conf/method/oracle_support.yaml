description: The corrected estimating equations of the true signals alone
_target_: simstudy.methods.oracle.OracleSupport
