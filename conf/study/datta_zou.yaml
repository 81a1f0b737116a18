description: An outside check of CoCoLasso, against the additive-error table of Datta and Zou (2017).
methods: [cocolasso]
reps: 100
scenarios:
  table:
    description: Their two designs (AR is Toeplitz, CS is equicorrelated) at three error levels
    design: [toeplitz, equicorrelated]
    rho: 0.5
    n: 100
    p: 250
    beta: [3, 1.5, 0, 0, 2]
    noise_sd: 3.0
    error_sd: [0.75, 1.0, 1.25]
    published:
      source: >-
        Datta and Zou's medians of 100 replicates, as transcribed at second hand in the GitHub
        repository chayitian/cocolasso (commit 8e204bb)
      method: cocolasso
      settings: {n: 100, p: 250, rho: 0.5, beta: [3, 1.5, 0, 0, 2], noise_sd: 3}
      rows:
        - {cell: {design: toeplitz, error_sd: 0.75}, C: 3, IC: 11, PE: [3.66, 0.19], SE: [3.81, 0.19]}
        - {cell: {design: toeplitz, error_sd: 1.0}, C: 3, IC: 11, PE: [5.80, 0.26], SE: [5.57, 0.20]}
        - {cell: {design: toeplitz, error_sd: 1.25}, C: 3, IC: 10, PE: [8.49, 0.50], SE: [7.94, 0.24]}
        - {cell: {design: equicorrelated, error_sd: 0.75}, C: 2, IC: 14, PE: [4.49, 0.22], SE: [8.05, 0.33]}
        - {cell: {design: equicorrelated, error_sd: 1.0}, C: 2, IC: 18, PE: [6.03, 0.22], SE: [11.01, 0.40]}
        - {cell: {design: equicorrelated, error_sd: 1.25}, C: 2, IC: 21, PE: [6.99, 0.25], SE: [12.97, 0.34]}
