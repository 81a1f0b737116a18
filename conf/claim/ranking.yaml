_target_: simstudy.paper.ranking.CLAIM
