# Defaults of every run. A study file, then the command line, override them.
description: null
methods: [dcocolasso, dcocolasso_plus, bayes_calibrated, dlasso, lasso, knockoff]
measures: [] # beyond the standard ones
alpha: [0.1]
reps: 100
target_mcse: null # stop adding replicates to a cell once its FDRs are this precise
seed: 1

rules: [bh] # how p-values and probabilities become selections: bh, by, holm, lr
delta: 0.1 # lr keeps P(FDP > alpha) at or below this
baseline: null # for paired differences; dcocolasso if it runs, else the first method
only: null # run just these scenarios of a study
figures: {} # the arguments of results.plot, by file name
tables: {} # and of results.table

share: null # K/N runs every Nth replicate, for `merge` to join
n_jobs: -1 # all cores
dask: null # local, or a scheduler's address
timeout: 3600 # seconds a fit; null for no limit
retry_failed: false
out: null # results/runs/NAME
