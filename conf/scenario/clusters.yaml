description: Rows come in 20 clusters, which share part of each column and an intercept
methods: [bayes_calibrated, dcocolasso_plus, dlasso]
design: toeplitz
n: 600
p: 60
s0: 6
amplitude: 0.4
error_sd: 0.5
clusters: 20
cluster_share: [0.0, 0.3, 0.6]
