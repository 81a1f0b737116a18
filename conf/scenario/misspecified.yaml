description: Methods are handed Σ_w too small or too large
design: toeplitz
rho: 0.5
n: 500
p: 200
s0: 10
error_sd: 0.75
error_cov_factor: [0.0, 0.5, 0.75, 1.0, 1.25, 1.5]
