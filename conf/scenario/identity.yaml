description: Independent columns
design: identity
n: 200
p: 250
s0: 10
amplitude: 1.0
noise_sd: 1.0
error_sd: 0.5
