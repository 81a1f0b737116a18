description: Does each method hold its FDR? Eighteen synthetic cells at three levels.
methods: [dcocolasso_plus, dcocolasso, dlasso, knockoff, knockoff_calibrated, oracle_precision]
alpha: [0.05, 0.1, 0.2]
rules: [bh, lr]
reps: 400
baseline: oracle_precision
scenarios:
  grid:
    description: The validity grid
    design: toeplitz
    rho: 0.5
    n: 200
    p: 200
    s0: 10
    amplitude: 1.0
    error_sd: 0.5
    cells:
      - {s0: 0}
      - {}
      - {rho: 0.7}
      - {design: block}
      - {s0: 20}
      - {s0: 5, error_sd: 0.75}
      - {amplitude: 0.5, error_sd: 0.25}
      - {amplitude: 0.3, error_sd: 0.25}
      - {amplitude: 0.4, error_sd: 0.0}
      - {n: 100, s0: 5}
      - {p: 300, signal: first, signs: positive}
      - {design: block, p: 300, signal: alternate, signs: positive}
      - {design: equicorrelated, rho: 0.3, p: 300}
      - {n: 1000, s0: 20, error_sd: 0.75}
      - {n: 300, p: 500, s0: 20}
      - {error: unequal}
      - {error: correlated}
      - {error_law: t, noise_law: t}
