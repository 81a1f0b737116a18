description: Your own design matrix, from scenario.path
design: file
path: null
s0: 8
error_sd: [0.3, 0.5]
