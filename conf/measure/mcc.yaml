description: Matthews' correlation between the selection and the truth
display_name: MCC
_target_: simstudy.measures.extra.mcc
