description: The error differs by row, or by value
design: toeplitz
rho: 0.5
n: 200
p: 120
s0: 10
error_sd: 0.75
corruption: [averaged, uneven]
