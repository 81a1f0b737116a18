description: Distilled conditional randomisation test on E[X|Z]
_target_: simstudy.methods.rivals.crt.DistilledCrt
