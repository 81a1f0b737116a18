description: False selections over (selections + 1/α)
display_name: Modified FDR
_target_: simstudy.measures.extra.modified_fdr
