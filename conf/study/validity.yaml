description: Does each method hold its FDR? Ordinary, hard and awkward cells at four levels.
methods: [bayes_calibrated, dcocolasso_plus, oracle_support]
alpha: [0.01, 0.05, 0.1, 0.2]
rules: [bh, lr, holm, by]
measures: [selected_coverage, total_coverage, signal_width, no_interval]
reps: 400
baseline: dcocolasso_plus
scenarios:
  grid:
    description: Ordinary cells, with the rivals
    methods: [bayes_calibrated, dcocolasso_plus, dcocolasso, dlasso, knockoff, knockoff_calibrated,
      oracle_precision, oracle_support]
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
  power:
    description: Gaussian cells, from easy to nearly hopeless, against the most that can be found
    methods: [bayes_calibrated, dcocolasso_plus, bayes_limit, oracle_support]
    design: toeplitz
    rho: 0.5
    n: 200
    p: 200
    s0: 10
    error_sd: 0.5
    cells:
      - {}
      - {rho: 0.7}
      - {rho: 0.8, s0: 8}
      - {rho: 0.95, n: 400, p: 100, error_sd: 0.2}
      - {s0: 20}
      - {amplitude: 0.3, error_sd: 0.25}
      - {n: 100, p: 160, s0: 12}
      - {design: block, n: 150, p: 160, s0: 12}
      - {design: block, block_size: 5, n: 120, p: 100, error_sd: 0.9}
      - {design: factor, rho: 0.7}
      - {n: 1000, s0: 20, error_sd: 0.75}
  totals:
    description: Columns with no effect are nearly the sums of several that have faint ones
    <<: &totals {design: totals, signal: parts, rho: 0.3, n: 300, p: 60, s0: 0, error_sd: 0.3}
    cells:
      - {part_effect: 0.15}
      - &strong {part_effect: 0.25, own_share: 0.1}
      - {total_of: 6, part_effect: 0.12, s0: 3, amplitude: 0.5}
      - {total_of: 6, n: 150, p: 300}
      - {total_of: 8, part_effect: 0.07, own_share: 0.28, n: 1000, p: 9, error_sd: 0.6}
      - {totals: 5, p: 80, own_share: 0.1, s0: 8, amplitude: 0.5}
  mimics:
    description: The effects are those that best imitate columns that have none
    <<: {design: toeplitz, signal: mimic, rho: 0.8, n: 200, p: 100, s0: 4, error_sd: 0.5}
    cells:
      - {p: 200, s0: 8}
      - {design: block, rho: 0.5, s0: 2}
      - {corruption: multiplicative}
      - {corruption: uneven}
  imperfect_totals:
    description: A total, with missing or censored values, an estimated Σ_w or a binary outcome
    methods: [bayes_calibrated, oracle_support]
    <<: [*strong, *totals]
    cells:
      - {missing: 0.2}
      - {missing: 0.2, total_of: 6, part_effect: 0.2, own_share: 0.15, p: 30}
      - {missing: 0.15, missingness: censored}
      - {repeats: 12, n: 1000}
      - {outcome: logistic, n: 400, part_effect: 0.4}
  many_rows:
    description: So many rows that a small bias would show
    design: toeplitz
    rho: 0.7
    n: 5000
    p: 40
    s0: 6
    amplitude: 0.5
    error_sd: 0.7
    cells:
      - {design: lognormal}
      - {design: zero_inflated}
      - {design: two_valued}
      - {error_law: exponential}
      - {n: 1500, error: unequal, error_sd: 0.6, amplitude: 1.0, repeats: 5}
      - {n: 1500, error: unequal, error_sd: 0.6, amplitude: 1.0, repeats: 12}
      - {n: 1500, error: correlated, error_rho: 0.7, error_sd: 0.6, amplitude: 1.0, repeats: 40}
  awkward:
    description: Nulls between signals, uneven sizes, and data that are far from Gaussian
    design: toeplitz
    n: 200
    p: 120
    cells:
      - {rho: 0.7, s0: 12, signal: alternate, signs: positive, amplitude: 0.3, error_sd: 0.4}
      - {rho: 0.9, s0: 10, signal: alternate, signs: positive, amplitude: 0.5, error_sd: 0.3}
      - {rho: 0.7, s0: 12, signal: mixed, error_sd: 0.5}
      - {rho: 0.5, n: 150, p: 160, s0: 12, error_sd: 0.75}
      - {design: lognormal, rho: 0.7, n: 400, p: 100, s0: 8, error_sd: 0.6}
      # These noise SDs are those of the laws before they are standardised.
      - {rho: 0.5, s0: 4, amplitude: 0.7, error_sd: 0.4, noise_law: t, df: 2.2, noise_sd: 3.317}
      - {design: rare, n: 300, p: 50, s0: 3, amplitude: 1.5, error_sd: 0.02,
        noise_law: exponential, nonzero_share: 0.2, noise_sd: 0.6}
  no_signal:
    description: No signal, in small, discrete or uneven data
    design: identity
    n: 100
    p: 30
    s0: 0
    cells:
      - {n: 50, p: 20, error_sd: 0.5}
      - {design: rare, n: 300, p: 50, error_sd: 0.02,
        noise_law: exponential, nonzero_share: 0.2, noise_sd: 0.6}
      - {row_scale: 1.0, error_sd: 0.3}
      - {outliers: 1, error_sd: 0.5}
  missing:
    description: Values are missing, on top of their error
    methods: [bayes_calibrated, dcocolasso, dcocolasso_plus, oracle_support]
    <<: &imperfect {design: toeplitz, rho: 0.5, n: 200, p: 120, s0: 10, error_sd: 0.5}
    missing: 0.2
    cells:
      - {}
      - {rho: 0.6, n: 1000, p: 60}
      - {rho: 0.8, s0: 8}
      - {missingness: dependent}
      - {missingness: censored, missing: 0.15}
  uneven:
    description: The error multiplies, or differs by row or by value
    methods: [bayes_calibrated, dcocolasso, dlasso, oracle_support]
    <<: *imperfect
    cells:
      - {corruption: multiplicative}
      - {corruption: multiplicative, error_sd: 0.75, rho: 0.6, n: 1000, p: 60}
      - {corruption: averaged, error_sd: 1.0}
      - {corruption: uneven, error_sd: 0.75}
  binary:
    description: A two-valued response, with rare cases, rare columns, both, or separated classes
    methods: [bayes_calibrated, oracle_support]
    <<: *imperfect
    outcome: logistic
    cells:
      - {rho: 0.6, n: 400, s0: 8}
      - {rho: 0.6, n: 400, s0: 6, prevalence: 0.095} # an intercept of about -4
      - {design: rare, n: 300, p: 50, s0: 3, amplitude: 2.5, error_sd: 0.02}
      - {design: rare, n: 300, p: 50, s0: 3, amplitude: 2.5, error_sd: 0.02, prevalence: 0.08}
      - {design: rare, n: 300, p: 50, s0: 0, error_sd: 0.02, prevalence: 0.05}
      - {n: 60, p: 30, s0: 2, amplitude: 20.0, error_sd: 0.02}
      - {design: lognormal, rho: 0.7, n: 3000, p: 40, s0: 6, amplitude: 0.5, error_sd: 0.7}
  survival:
    description: Censored times. Half are censored, unless stated
    <<: &curved {design: toeplitz, rho: 0.6, n: 300, p: 120, s0: 8, error_sd: 0.5}
    outcome: cox
    amplitude: 0.4
    cells:
      - {}
      - {n: 150, s0: 0}
      - {n: 600, s0: 6, amplitude: 0.6, censoring: 0.9}
      - {distinct_times: 5}
      - {<<: [*strong, *totals], n: 400}
      - {design: rare, p: 50, s0: 3, amplitude: 1.5, error_sd: 0.02}
      - {design: rare, p: 50, s0: 0, error_sd: 0.02, censoring: 0.9}
      - {design: lognormal, rho: 0.7, n: 3000, p: 40, s0: 6, amplitude: 0.3, error_sd: 0.7}
      - {p: 60, s0: 5, amplitude: 0.5, missing: 0.2}
      - {repeats: 30}
  counts:
    description: Counts with mean 1.6 and dispersion 0.5, unless stated
    <<: *curved
    outcome: negative_binomial
    amplitude: 0.35
    mean_count: 1.6
    cells:
      - {}
      - {n: 150, s0: 0}
      - {outcome: poisson, exposure_sd: 0.5}
      - {n: 600, s0: 6, amplitude: 0.5, mean_count: 0.15, dispersion: 2.0} # 91% are 0
      - {<<: [*strong, *totals], n: 400}
      - {design: rare, p: 50, s0: 3, amplitude: 1.0, error_sd: 0.02}
      - {design: rare, p: 50, s0: 0, error_sd: 0.02, mean_count: 0.15, dispersion: 2.0}
      - {design: lognormal, rho: 0.7, n: 3000, p: 40, s0: 6, amplitude: 0.2, error_sd: 0.7}
      - {p: 60, s0: 5, amplitude: 0.5, missing: 0.2}
      - {corruption: uneven}
  kept:
    description: The first columns are always in the model
    cells:
      - &confounded {<<: *totals, total_of: 8, part_effect: 0.07, own_share: 0.28, n: 1000, p: 30,
        s0: 3, amplitude: 0.3, error_sd: 0.6, keep: 9}
      - {<<: *confounded, outcome: cox, part_effect: 0.1, amplitude: 0.4}
      - {design: toeplitz, rho: 0.7, n: 200, p: 60, s0: 10, error_sd: 0.5, keep: 3}
  clusters:
    description: Rows of a cluster share part of each column, and an intercept
    <<: {design: toeplitz, rho: 0.5, n: 600, p: 60, s0: 6, amplitude: 0.4, error_sd: 0.5}
    clusters: 20
    cluster_share: 0.3
    cells:
      - &schools {design: identity, n: 1470, p: 10, s0: 0, clusters: 21, cluster_share: 1.0}
      - {<<: *schools, s0: 2, amplitude: 0.6}
      - {}
      - {p: 10, s0: 2, cluster_share: 0.0, cluster_slope_sd: 0.4}
      - {clusters: 300, cluster_share: 0.8, cluster_sd: 1.0}
      - {s0: 0, cluster_share: 0.6, outcome: logistic}
      - {s0: 0, cluster_share: 0.6, outcome: cox}
      - {outcome: poisson, amplitude: 0.3, mean_count: 1.6}
  survey:
    description: Rows are sampled so that, without their weights, the last column seems to have an effect
    <<: {design: toeplitz, rho: 0.5, n: 600, p: 40, s0: 4, amplitude: 0.3, error_sd: 0.5}
    oversampling: 1.0
    cells:
      - {}
      - {outcome: logistic, amplitude: 0.6}
      - {outcome: cox, amplitude: 0.5}
      - {<<: [*strong, *totals], n: 500}
  validated:
    description: The error has a slope and an intercept, which only a validation subset shows
    methods: [bayes_calibrated, oracle_support]
    <<: {design: toeplitz, rho: 0.6, n: 800, p: 12, s0: 3, amplitude: 0.4, error_sd: 0.5}
    corruption: miscalibrated
    validated: 100
    cells:
      - {}
      - {n: 2000, validated: 40}
      - {signal: mimic, s0: 2, amplitude: 0.8}
      - {outcome: logistic, amplitude: 0.6}
  misclassified:
    description: Two-valued columns are misread, at rates that are stated or validated
    methods: [bayes_calibrated, oracle_support]
    <<: {design: two_valued, rho: 0.5, n: 1000, p: 8, s0: 2, amplitude: 0.3}
    corruption: misclassified
    cells:
      - {}
      - {validated: 200}
      - {outcome: logistic, amplitude: 0.8, validated: 200}
      - {outcome: cox, amplitude: 0.5}
  groups:
    description: Columns that can hardly be told apart
    methods: [bayes_groups]
    <<: *imperfect
    error_sd: 0.4
    cells:
      - {design: block, block_size: 2, rho: 0.95, s0: 8, amplitude: 0.6}
      - {design: block, block_size: 5, rho: 0.9, s0: 8, amplitude: 0.7}
      - {rho: 0.7, s0: 12, signal: alternate, signs: positive, amplitude: 0.3}
      - {<<: [*strong, *totals]}
