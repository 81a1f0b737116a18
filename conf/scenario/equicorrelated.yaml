description: One correlation between all columns
design: equicorrelated
rho: 0.3
n: 200
p: 250
s0: 10
amplitude: 1.0
noise_sd: 1.0
error_sd: 0.5
