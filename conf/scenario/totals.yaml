description: A column with no effect is nearly the sum of four that have
design: totals
signal: parts
total_of: 4
own_share: 0.15
part_effect: [0.15, 0.25]
rho: 0.3
n: 300
p: 60
s0: [0, 3]
amplitude: 0.5
error_sd: 0.3
