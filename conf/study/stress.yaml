description: Where does each method break? Designs outside the validity grid, and an imperfect Σ_w.
methods: [bayes_calibrated, dcocolasso_plus, dcocolasso, knockoff_calibrated,
  knockoff_calibrated_estimated]
alpha: [0.01, 0.05, 0.1, 0.2]
measures: [selected_coverage, total_coverage, signal_width, no_interval]
reps: 400
baseline: dcocolasso_plus
scenarios:
  designs:
    description: Designs outside the validity study
    methods: [bayes_calibrated, dcocolasso_plus, dlasso, oracle_support]
    design: toeplitz
    rho: 0.5
    n: 200
    p: 200
    s0: 10
    error_sd: 0.5
    cells:
      - {design: sparse_graph}
      - {design: identity, s0: 30}
      - {rho: -0.6}
      - {rho: 0.8, n: 400, p: 100, error_sd: 0.3}
      - {rho: 0.95, n: 400, p: 100, error_sd: 0.2}
      - {design: block, block_size: 2, rho: 0.9, error_sd: 0.3}
      - {design: block, block_size: 25, rho: 0.6, signs: positive}
      - {design: factor, factors: 2, rho: 0.8, error_sd: 0.3}
      - {design: factor, factors: 20, rho: 0.5}
      - {error: partial, error_sd: 0.8}
      - {error: correlated, error_rho: 0.7}
      - {error_law: laplace, noise_law: t, df: 3}
      - {n: 30, p: 50, s0: 2, amplitude: 2.0}
      - {n: 100, p: 20, s0: 4}
      - {n: 2000, p: 50, error_sd: 1.0}
      - {n: 150, p: 600, s0: 5}
      - {s0: 0, n: 50, p: 400}
      - {design: block, block_size: 5, n: 120, p: 100, error_sd: 0.9}
      - {design: block, block_size: 20, amplitude: 0.2, error_sd: 0.1}
      - {rho: 0.7, amplitude: 0.3, error_sd: 0.6}
  modules:
    description: Many signals in tight modules, where a null can take a signal's place
    methods: [bayes_calibrated, dcocolasso_plus, oracle_support]
    <<: {design: block, rho: 0.7, n: 300, p: 600, s0: 20, amplitude: 0.6, error_sd: 0.3}
    cells:
      - {s0: 40}
      - {outcome: cox, censoring: 0.3}
      - {outcome: logistic, n: 400, s0: 12, amplitude: 1.0}
  least_favourable:
    description: Totals of many parts, and mimicked nulls in designs that are hard to estimate
    methods: [bayes_calibrated, dcocolasso_plus, dlasso, oracle_support]
    design: toeplitz
    signal: mimic
    n: 200
    p: 100
    s0: 3
    error_sd: 0.5
    cells:
      - {rho: 0.95, n: 400, error_sd: 0.2}
      - {design: sparse_graph}
      - {design: block, block_size: 25, rho: 0.8, s0: 1, error_sd: 0.3}
      - {design: factor, rho: 0.7, s0: 1}
      - {design: totals, signal: parts, total_of: 12, part_effect: 0.15, s0: 0, error_sd: 0.3}
      - {design: totals, signal: parts, total_of: 30, part_effect: 0.1, s0: 0, error_sd: 0.3}
  misspecified:
    base: misspecified
    reps: 100
    p: 100
  repeats:
    base: repeats
    p: 100
