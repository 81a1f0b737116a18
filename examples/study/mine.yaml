# python -m simstudy --config-dir examples +study=mine
description: Four plug-ins beside dcocolasso_plus
methods: [dcocolasso_plus, marginal, split_20, split_40, top_ten]
baseline: dcocolasso_plus
alpha: [0.05, 0.1]
method:
  marginal: {_target_: my_methods.marginal}
  split_20: {_target_: my_methods.SplitAndTest}
  split_40: {base: split_20, keep: 40}
scenarios:
  rows:
    base: toeplitz
    n: [200, 400]
    error_sd: 0.5
