description: >-
  The claims of the DCoCoLasso-FDP paper, each put to an experiment. The paper's own settings and
  tables were not available, so every setting here is ours.
methods: [dcocolasso, dcocolasso_plus, bayes_calibrated, bayes_blind, dlasso, lasso, cocolasso,
  corrected_lasso, mu_selector, knockoff, knockoff_calibrated, knockoff_calibrated_estimated,
  data_splitting, data_splitting_corrected, stability_selection]
reps: 200
baseline: dcocolasso
method: {dcocolasso: {_tags_: [paper]}} # so its verdicts cite the paper

# The sweeps vary one key of a base cell: n=150, p=160, s0=12, rho=0.5, amplitude=1, error_sd=0.5.
# p > n, and s0 > 1/alpha so that knockoff+ can select.
scenarios:
  normality:
    description: "Lemmas 3.5 and 3.6: normality and the remainder as n grows"
    claims: [normality]
    methods: [dcocolasso, dcocolasso_known, dcocolasso_plus, dlasso]
    design: toeplitz
    n: [100, 200, 400, 1600, 6400, 25600]
    p: 100
    s0: 5
    error_sd: 0.5

  ranking:
    description: "Theorem 3.7, and the sweep over signal size"
    claims: [ranking, comparison]
    <<: &base {design: [toeplitz, block], rho: 0.5, n: 150, p: 160, s0: 12, error_sd: 0.5}
    amplitude: [0.25, 0.5, 1.0, 2.0]

  separation:
    description: Theorem 3.7 with few signals and more rows, nearer to its assumptions
    claims: [ranking]
    methods: [dcocolasso, dcocolasso_plus, dlasso, lasso, knockoff]
    design: toeplitz
    n: 400
    p: 160
    s0: 5
    error_sd: 0.5
    amplitude: [0.15, 0.3, 0.6, 1.2]

  consistency:
    description: "Theorem 3.8: the FDP estimate as n, p and s0 grow together"
    claims: [consistency]
    methods: [dcocolasso, dcocolasso_plus, dlasso]
    design: toeplitz
    error_sd: 0.5
    cells:
      - {n: 100, p: 50, s0: 5}
      - {n: 400, p: 100, s0: 10}
      - {n: 1600, p: 200, s0: 20}
      - {n: 6400, p: 400, s0: 40}

  error_level:
    description: Corollary 3.9, and the sweep over the error level
    claims: [control, comparison]
    <<: *base
    error_sd: [0.25, 0.5, 0.75]

  sparsity:
    description: The sweep over the number of signals
    claims: [comparison]
    <<: *base
    s0: [4, 12, 20]

  sample_size:
    description: The sweep over the sample size
    claims: [comparison]
    <<: *base
    n: [100, 150, 400, 1200]

  dimension:
    description: The sweep over the number of variables
    claims: [comparison]
    <<: *base
    p: [80, 160, 300]

  correlation:
    description: The sweep over the correlation
    claims: [comparison]
    <<: *base
    rho: [0.2, 0.5, 0.7]

  tuning:
    description: Scaled against cross-validated tuning, beside the yardsticks
    methods: [dcocolasso, dcocolasso_cv, dcocolasso_plus, dlasso_clean, oracle_precision]
    <<: *base
    design: toeplitz
    error_sd: [0.25, 0.5, 0.75]

  misspecified:
    description: Methods are handed Σ_w too small or too large
    methods: [dcocolasso, dcocolasso_plus, knockoff_calibrated]
    <<: *base
    design: toeplitz
    n: 600
    error_sd: 0.75
    error_cov_factor: [0.0, 0.5, 0.75, 1.0, 1.25, 1.5]

  heavy_tails:
    description: Errors and noise from the t distribution
    methods: [dcocolasso, dcocolasso_plus, dlasso, knockoff, knockoff_calibrated]
    <<: *base
    design: toeplitz
    error_law: t
    noise_law: t
    df: [3, 5, 10]
