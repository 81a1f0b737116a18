description: Selected signals whose estimate has the wrong sign
display_name: Sign errors
_target_: simstudy.measures.extra.sign_errors
