_target_: simstudy.paper.control.CLAIM
