description: Σ_w is estimated from subjects measured twice
design: toeplitz
rho: 0.5
n: 500
p: 200
s0: 10
error_sd: 0.75
repeats: [5, 20, 100]
