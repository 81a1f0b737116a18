description: A survival time, lightly or heavily censored
methods: [bayes_calibrated, dcocolasso_plus, lasso, knockoff_calibrated]
design: toeplitz
rho: 0.6
n: 400
p: 120
s0: 8
amplitude: 0.5
error_sd: 0.5
outcome: cox
censoring: [0.2, 0.7]
