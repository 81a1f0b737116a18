description: Five common factors explain 60% of every column
design: factor
factors: 5
rho: 0.6
n: 200
p: 250
s0: 10
amplitude: 1.0
noise_sd: 1.0
error_sd: 0.5
