description: Does the default method hold its FDR among up to 20,000 columns, of which it samples 1,250?
methods: [bayes_calibrated, oracle_support]
measures: [selected_coverage, total_coverage, signal_width, no_interval]
alpha: [0.01, 0.05, 0.1, 0.2]
reps: 400
scenarios:
  wide:
    description: Signals near the edge of what can be found
    n: 300
    p: 20000
    s0: 10
    error_sd: 0.5
    cells:
      - {design: toeplitz, rho: 0.6, amplitude: 0.5}
      - {design: factor, rho: 0.5}
      - {design: toeplitz, rho: 0.7, s0: 12, signal: alternate, signs: positive, amplitude: 0.3,
        error_sd: 0.4}
      - {design: totals, signal: parts, part_effect: 0.25, own_share: 0.1, s0: 0, error_sd: 0.3}
      - {design: toeplitz, signal: mimic, rho: 0.8, s0: 8}
      - {design: totals, signal: parts, part_effect: 0.25, own_share: 0.1, s0: 0, error_sd: 0.3,
        p: 3000, missing: 0.15}
      - {design: toeplitz, rho: 0.6, amplitude: 0.5, p: 3000, missing: 0.15}
