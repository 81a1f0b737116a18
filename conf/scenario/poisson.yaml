description: A count, over exposures that differ
methods: [bayes_calibrated, dcocolasso_plus, lasso, knockoff_calibrated]
design: toeplitz
rho: 0.6
n: 400
p: 120
s0: 8
amplitude: 0.35
error_sd: 0.5
outcome: poisson
exposure_sd: 0.5
mean_count: [0.5, 5.0]
