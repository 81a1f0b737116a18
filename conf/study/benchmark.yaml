description: >-
  A fixed suite for judging a method: 24 cells from easy to nearly hopeless, with every
  practical built-in method and the most power that can be had.
methods: [bayes_calibrated, bayes_blind, dcocolasso_plus, dcocolasso, dcocolasso_cv, dlasso, lasso,
  cocolasso, corrected_lasso, mu_selector, knockoff_estimated, knockoff_calibrated,
  knockoff_calibrated_estimated, data_splitting, data_splitting_single, data_splitting_corrected,
  data_splitting_corrected_single, stability_selection, knockoff_mlr, knockoff_mlr_estimated,
  crt_calibrated, crt_calibrated_estimated, susie, susie_estimated, bayes_limit]
reps: 150
baseline: bayes_calibrated

# Every method runs in every cell, so the response is continuous and no value is missing.
# Changing a cell ends the comparison with results that others have published.
scenarios:
  ordinary:
    description: Gaussian data of moderate difficulty
    <<: &base {design: toeplitz, rho: 0.5, n: 150, p: 120, s0: 12, error_sd: 0.5}
    cells:
      - {}
      - {design: block}
      - {design: factor}
      - {design: sparse_graph, s0: 4}
      - {amplitude: 0.4, error_sd: 0.2}
      - {signal: mixed, error: unequal}
      - {error: correlated}
  hard:
    description: Gaussian data that are wide, crowded, collinear or mostly error, or have no signal
    <<: *base
    cells:
      - {s0: 0}
      - {n: 100, p: 200, s0: 8}
      - {s0: 25}
      - {rho: 0.85, n: 300, error_sd: 0.4}
      - {n: 1000, error_sd: 1.0}
      - {rho: 0.7, signal: alternate, signs: positive, amplitude: 0.4}
      - {design: equicorrelated, signs: positive}
  awkward:
    description: Data that break some method's assumptions
    <<: *base
    cells:
      - {error_law: t, noise_law: t, df: 3}
      - {design: lognormal, n: 300}
      - {design: rare, n: 300, p: 60, amplitude: 1.5, error_sd: 0.1}
      - {corruption: multiplicative}
      - {n: 400, error_sd: 0.75, repeats: 20}
      - {n: 50, p: 30, s0: 3, row_scale: 0.5}
  least_favourable:
    description: Effects that make a column with none look like a signal
    <<: *base
    cells:
      - {design: totals, signal: parts, n: 300, p: 60, own_share: 0.1, part_effect: 0.25, s0: 0,
        error_sd: 0.3}
      - {design: totals, signal: parts, n: 300, totals: 4, s0: 6, amplitude: 0.5, error_sd: 0.3}
      - {signal: mimic, rho: 0.8, s0: 6}
      - {signal: mimic, design: block, s0: 2}
