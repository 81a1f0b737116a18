description: Each value is multiplied by a lognormal error
design: toeplitz
rho: 0.5
n: 200
p: 120
s0: 10
error_sd: [0.25, 0.5, 0.75]
corruption: multiplicative
