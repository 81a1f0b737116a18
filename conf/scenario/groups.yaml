description: Pairs of columns that can hardly be told apart
methods: [bayes_groups, dcocolasso_plus]
design: block
block_size: 2
rho: [0.8, 0.9, 0.95]
n: 200
p: 120
s0: 8
amplitude: 0.6
error_sd: 0.4
