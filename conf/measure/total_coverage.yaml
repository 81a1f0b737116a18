description: Totals whose interval holds 0
display_name: Coverage of totals
_target_: simstudy.measures.extra.total_coverage
