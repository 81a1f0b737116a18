description: Equicorrelated blocks of ten at three error levels
design: block
rho: 0.5
block_size: 10
n: 200
p: 250
s0: 10
amplitude: 1.0
noise_sd: 1.0
error_sd: [0.25, 0.5, 0.75]
