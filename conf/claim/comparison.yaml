_target_: simstudy.paper.comparison.CLAIM
