_target_: simstudy.paper.normality.CLAIM
