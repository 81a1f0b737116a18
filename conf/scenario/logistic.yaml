description: A two-valued response, common or rare
methods: [bayes_calibrated, lasso, knockoff, knockoff_calibrated]
design: toeplitz
rho: 0.6
n: 400
p: 120
s0: 8
error_sd: 0.5
outcome: logistic
prevalence: [0.1, 0.5]
