description: Signals that are selected
display_name: True selections
_target_: simstudy.measures.recovery.true_positives
