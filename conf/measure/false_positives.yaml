description: Nulls that are selected
display_name: False selections
_target_: simstudy.measures.recovery.false_positives
