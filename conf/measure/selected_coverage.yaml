description: Selected signals whose interval holds their coefficient
display_name: Coverage of selected signals
_target_: simstudy.measures.extra.selected_coverage
