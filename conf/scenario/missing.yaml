description: A fifth of Z is missing, in each of three ways
methods: [bayes_calibrated, dcocolasso, dcocolasso_plus, lasso]
design: toeplitz
rho: 0.5
n: 200
p: 120
s0: 10
error_sd: 0.5
missing: 0.2
missingness: [random, dependent, censored]
