description: Signals that get no interval
display_name: Signals without an interval
_target_: simstudy.measures.extra.no_interval
