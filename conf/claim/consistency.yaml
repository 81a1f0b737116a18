_target_: simstudy.paper.consistency.CLAIM
