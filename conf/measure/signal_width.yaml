description: The median width of the signals' intervals
display_name: Width for signals
summary: median
_target_: simstudy.measures.extra.signal_width
