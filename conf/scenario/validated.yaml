description: The error has a slope and an intercept, which only a validation subset shows
methods: [bayes_calibrated, dcocolasso_plus, dlasso]
design: toeplitz
rho: 0.6
n: 800
p: 12
s0: 3
amplitude: 0.4
error_sd: 0.5
corruption: miscalibrated
validated: [50, 200]
