description: >-
  An outside check of the naive and the corrected Lasso, against the three tables of Sørensen,
  Frigessi and Thoresen (2015), Statistica Sinica 25, 809–829.
methods: [naive, corrected]
method:
  naive:
    base: lasso
    description: The Lasso, cross-validated over glmnet's penalties
    folds: 10
    glmnet_path: true
  corrected:
    base: corrected_lasso
    description: Loh and Wainwright's Lasso, on columns that are centred only
    folds: 10
    standardise: false
measures: [true_positives, false_positives, l2_error, l1_error]
reps: 200
# Their error variances of 0.2 and 0.4 are the SDs 0.44721 and 0.63246.
scenarios:
  independent:
    description: Their Table 1, with independent columns and errors
    design: identity
    <<: &settings {n: 100, p: 500, signal: normal, amplitude: 2.0, noise_sd: 0.1}
    s0: [5, 10]
    error_sd: [0.0, 0.44721, 0.63246]
    published:
      source: Sørensen, Frigessi and Thoresen's Table 1, of 200 data sets
      <<: &rule
        method: naive
        columns: {TP: true_positives, FP: false_positives, L2: l2_error, L1: l1_error}
        agreement: {within: 0.1, standard_errors: 3, share: 0.9}
      settings: {<<: *settings, design: identity, error: equal}
      rows:
        - {method: naive, cell: {s0: 5, error_sd: 0.0},
          TP: [4.95, 0.02], FP: [5.18, 0.52], L2: [0.11, 0.00], L1: [0.25, 0.01]}
        - {method: naive, cell: {s0: 5, error_sd: 0.44721},
          TP: [4.18, 0.06], FP: [24.82, 1.35], L2: [1.56, 0.04], L1: [5.03, 0.20]}
        - {method: corrected, cell: {s0: 5, error_sd: 0.44721},
          TP: [4.13, 0.06], FP: [17.57, 0.47], L2: [0.98, 0.03], L1: [3.23, 0.12]}
        - {method: naive, cell: {s0: 5, error_sd: 0.63246},
          TP: [3.78, 0.07], FP: [23.11, 1.37], L2: [2.23, 0.06], L1: [6.44, 0.21]}
        - {method: corrected, cell: {s0: 5, error_sd: 0.63246},
          TP: [3.62, 0.06], FP: [11.81, 0.32], L2: [1.45, 0.04], L1: [4.20, 0.14]}
        - {method: naive, cell: {s0: 10, error_sd: 0.0},
          TP: [9.82, 0.03], FP: [4.82, 0.32], L2: [0.20, 0.00], L1: [0.64, 0.01]}
        - {method: naive, cell: {s0: 10, error_sd: 0.44721},
          TP: [7.46, 0.09], FP: [34.27, 1.26], L2: [2.80, 0.05], L1: [11.67, 0.29]}
        - {method: corrected, cell: {s0: 10, error_sd: 0.44721},
          TP: [7.16, 0.09], FP: [19.77, 0.39], L2: [2.05, 0.05], L1: [7.91, 0.20]}
        - {method: naive, cell: {s0: 10, error_sd: 0.63246},
          TP: [6.35, 0.10], FP: [27.98, 1.21], L2: [3.80, 0.07], L1: [14.29, 0.31]}
        - {method: corrected, cell: {s0: 10, error_sd: 0.63246},
          TP: [5.76, 0.10], FP: [11.97, 0.28], L2: [3.01, 0.08], L1: [10.28, 0.28]}
  blocks:
    description: Their Table 2, with ten blocks of correlated columns
    <<: *settings
    design: block_toeplitz
    rho: 0.8
    block_size: 50
    s0: [5, 10]
    error_sd: [0.0, 0.44721, 0.63246]
    published:
      source: Sørensen, Frigessi and Thoresen's Table 2, of 200 data sets
      <<: *rule
      settings: {<<: *settings, design: block_toeplitz, rho: 0.8, block_size: 50, error: equal}
      rows:
        - {method: naive, cell: {s0: 5, error_sd: 0.0},
          TP: [4.95, 0.02], FP: [6.45, 0.48], L2: [0.13, 0.00], L1: [0.31, 0.01]}
        - {method: naive, cell: {s0: 5, error_sd: 0.44721},
          TP: [4.03, 0.06], FP: [31.58, 1.18], L2: [2.22, 0.06], L1: [7.41, 0.23]}
        - {method: corrected, cell: {s0: 5, error_sd: 0.44721},
          TP: [3.75, 0.06], FP: [15.50, 0.40], L2: [1.32, 0.05], L1: [4.02, 0.17]}
        - {method: naive, cell: {s0: 5, error_sd: 0.63246},
          TP: [3.82, 0.06], FP: [34.56, 1.28], L2: [2.79, 0.07], L1: [9.29, 0.28]}
        - {method: corrected, cell: {s0: 5, error_sd: 0.63246},
          TP: [3.17, 0.07], FP: [10.43, 0.26], L2: [1.85, 0.07], L1: [5.08, 0.19]}
        - {method: naive, cell: {s0: 10, error_sd: 0.0},
          TP: [9.73, 0.04], FP: [11.13, 0.51], L2: [0.27, 0.01], L1: [0.92, 0.02]}
        - {method: naive, cell: {s0: 10, error_sd: 0.44721},
          TP: [7.01, 0.09], FP: [41.85, 1.18], L2: [3.57, 0.06], L1: [15.63, 0.32]}
        - {method: corrected, cell: {s0: 10, error_sd: 0.44721},
          TP: [6.07, 0.11], FP: [17.27, 0.34], L2: [2.62, 0.07], L1: [9.62, 0.26]}
        - {method: naive, cell: {s0: 10, error_sd: 0.63246},
          TP: [6.40, 0.10], FP: [43.88, 1.31], L2: [4.51, 0.08], L1: [19.38, 0.40]}
        - {method: corrected, cell: {s0: 10, error_sd: 0.63246},
          TP: [4.38, 0.10], FP: [11.38, 0.24], L2: [4.00, 0.12], L1: [13.43, 0.40]}
  correlated_errors:
    description: Their Table 3, with independent columns and correlated errors
    design: identity
    <<: *settings
    s0: [5, 10]
    error: correlated
    cells: [{error_sd: 0.44721, error_rho: 0.2}, {error_sd: 0.63246, error_rho: 0.4}]
    published:
      source: Sørensen, Frigessi and Thoresen's Table 3, of 200 data sets
      <<: *rule
      settings: {<<: *settings, design: identity, error: correlated}
      rows:
        - {method: naive, cell: {s0: 5, error_sd: 0.44721, error_rho: 0.2},
          TP: [4.19, 0.06], FP: [23.86, 1.12], L2: [1.63, 0.04], L1: [5.09, 0.16]}
        - {method: corrected, cell: {s0: 5, error_sd: 0.44721, error_rho: 0.2},
          TP: [4.13, 0.06], FP: [18.02, 0.49], L2: [1.04, 0.03], L1: [3.53, 0.11]}
        - {method: naive, cell: {s0: 5, error_sd: 0.63246, error_rho: 0.4},
          TP: [3.79, 0.06], FP: [24.37, 1.46], L2: [2.30, 0.06], L1: [6.88, 0.25]}
        - {method: corrected, cell: {s0: 5, error_sd: 0.63246, error_rho: 0.4},
          TP: [3.58, 0.07], FP: [11.87, 0.30], L2: [1.50, 0.05], L1: [4.34, 0.16]}
        - {method: naive, cell: {s0: 10, error_sd: 0.44721, error_rho: 0.2},
          TP: [7.36, 0.10], FP: [34.77, 1.46], L2: [2.89, 0.05], L1: [12.08, 0.29]}
        - {method: corrected, cell: {s0: 10, error_sd: 0.44721, error_rho: 0.2},
          TP: [7.16, 0.09], FP: [19.98, 0.39], L2: [2.11, 0.04], L1: [8.16, 0.18]}
        - {method: naive, cell: {s0: 10, error_sd: 0.63246, error_rho: 0.4},
          TP: [6.49, 0.10], FP: [32.38, 1.42], L2: [3.80, 0.06], L1: [14.91, 0.32]}
        - {method: corrected, cell: {s0: 10, error_sd: 0.63246, error_rho: 0.4},
          TP: [5.79, 0.09], FP: [11.86, 0.25], L2: [2.98, 0.07], L1: [10.14, 0.25]}
