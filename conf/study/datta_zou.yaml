description: >-
  An outside check of CoCoLasso and of Loh and Wainwright's Lasso, against the two tables of Datta
  and Zou (2017), Annals of Statistics 45, 2400–2426.
methods: [cocolasso, ncl]
method:
  ncl:
    base: corrected_lasso
    description: Loh and Wainwright's Lasso on unscaled columns, with naive cross-validation
    validation: naive
    standardise: false
reps: 100
scenarios:
  additive:
    description: Their Table 1. AR is Toeplitz, and CS is equicorrelated
    design: [toeplitz, equicorrelated]
    <<: &settings {n: 100, p: 250, rho: 0.5, beta: [3, 1.5, 0, 0, 2], noise_sd: 3.0}
    error_sd: [0.75, 1.0, 1.25]
    published:
      source: Datta and Zou's Table 1, of 100 data sets
      method: cocolasso
      settings: {<<: *settings, corruption: additive}
      rows:
        - {method: cocolasso, cell: {design: toeplitz, error_sd: 0.75},
          C: [3, 0], IC: [11, 0.75], PE: [3.66, 0.19], SE: [3.81, 0.19]}
        - {method: ncl, cell: {design: toeplitz, error_sd: 0.75},
          C: [3, 0], IC: [3, 0.69], PE: [4.13, 0.26], SE: [3.76, 0.18]}
        - {method: cocolasso, cell: {design: toeplitz, error_sd: 1.0},
          C: [3, 0], IC: [11, 1.09], PE: [5.8, 0.26], SE: [5.57, 0.2]}
        - {method: ncl, cell: {design: toeplitz, error_sd: 1.0},
          C: [2, 0.07], IC: [1, 0.33], PE: [6.91, 0.34], SE: [6.07, 0.27]}
        - {method: cocolasso, cell: {design: toeplitz, error_sd: 1.25},
          C: [3, 0.07], IC: [10, 0.84], PE: [8.49, 0.5], SE: [7.94, 0.24]}
        - {method: ncl, cell: {design: toeplitz, error_sd: 1.25},
          C: [2, 0.45], IC: [0, 0.17], PE: [10.92, 0.46], SE: [8.36, 0.3]}
        - {method: cocolasso, cell: {design: equicorrelated, error_sd: 0.75},
          C: [2, 0.18], IC: [14, 0.64], PE: [4.49, 0.22], SE: [8.05, 0.33]}
        - {method: ncl, cell: {design: equicorrelated, error_sd: 0.75},
          C: [2, 0], IC: [11.5, 0.58], PE: [4.57, 0.31], SE: [8.03, 0.48]}
        - {method: cocolasso, cell: {design: equicorrelated, error_sd: 1.0},
          C: [2, 0], IC: [18, 0.71], PE: [6.03, 0.22], SE: [11.01, 0.4]}
        - {method: ncl, cell: {design: equicorrelated, error_sd: 1.0},
          C: [1.5, 0.48], IC: [7, 0.22], PE: [6.91, 0.34], SE: [10.31, 1.0]}
        - {method: cocolasso, cell: {design: equicorrelated, error_sd: 1.25},
          C: [2, 0.03], IC: [21, 0.48], PE: [6.99, 0.25], SE: [12.97, 0.34]}
        - {method: ncl, cell: {design: equicorrelated, error_sd: 1.25},
          C: [1, 0], IC: [5, 0.28], PE: [10.47, 0.58], SE: [15.06, 1.06]}
  multiplicative:
    description: Their Table 2. σ_w is the SD of the logarithm of the factor
    design: [toeplitz, equicorrelated]
    <<: *settings
    corruption: multiplicative
    error_sd: [0.25, 0.5, 0.75]
    published:
      source: Datta and Zou's Table 2, of 100 data sets
      method: cocolasso
      settings: {<<: *settings, corruption: multiplicative}
      rows:
        - {method: cocolasso, cell: {design: toeplitz, error_sd: 0.25},
          C: [3, 0], IC: [14, 1.41], PE: [2.02, 0.15], SE: [1.95, 0.09]}
        - {method: ncl, cell: {design: toeplitz, error_sd: 0.25},
          C: [3, 0], IC: [12, 2.4], PE: [2.47, 0.18], SE: [2.26, 0.14]}
        - {method: cocolasso, cell: {design: toeplitz, error_sd: 0.5},
          C: [3, 0], IC: [12, 0.87], PE: [3.25, 0.14], SE: [2.93, 0.14]}
        - {method: ncl, cell: {design: toeplitz, error_sd: 0.5},
          C: [3, 0], IC: [6, 0.74], PE: [3.58, 0.25], SE: [3.09, 0.18]}
        - {method: cocolasso, cell: {design: toeplitz, error_sd: 0.75},
          C: [3, 0], IC: [10, 0.81], PE: [7.32, 0.2], SE: [6.19, 0.2]}
        - {method: ncl, cell: {design: toeplitz, error_sd: 0.75},
          C: [2, 0], IC: [1, 0.46], PE: [8.32, 0.29], SE: [6.58, 0.26]}
        - {method: cocolasso, cell: {design: equicorrelated, error_sd: 0.25},
          C: [3, 0], IC: [15, 0.72], PE: [2.23, 0.16], SE: [4.21, 0.27]}
        - {method: ncl, cell: {design: equicorrelated, error_sd: 0.25},
          C: [3, 0], IC: [18, 1.49], PE: [2.37, 0.1], SE: [4.32, 0.21]}
        - {method: cocolasso, cell: {design: equicorrelated, error_sd: 0.5},
          C: [3, 0.18], IC: [13, 0.77], PE: [3.66, 0.15], SE: [6.11, 0.27]}
        - {method: ncl, cell: {design: equicorrelated, error_sd: 0.5},
          C: [3, 0.18], IC: [11, 0.7], PE: [3.82, 0.19], SE: [5.75, 0.26]}
        - {method: cocolasso, cell: {design: equicorrelated, error_sd: 0.75},
          C: [2, 0], IC: [16, 0.88], PE: [7.93, 0.3], SE: [10.43, 0.25]}
        - {method: ncl, cell: {design: equicorrelated, error_sd: 0.75},
          C: [1, 0.45], IC: [4, 0.36], PE: [9.31, 0.41], SE: [9.34, 0.61]}
