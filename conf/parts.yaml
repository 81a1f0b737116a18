# The built-in parts of a scenario, by slot. `results.describe()` makes a sentence of the description
# of each one that a run used, with a key's levels in place of its name in braces.
generator: {}
design:
  toeplitz:
    _target_: simstudy.scenarios.designs.toeplitz
    description: >-
      the rows of X were Gaussian with unit variances and correlation ρ^|j−k| between columns j and
      k, where ρ = {rho}
  block:
    _target_: simstudy.scenarios.designs.block
    description: >-
      the rows of X were Gaussian with unit variances, and correlation ρ = {rho} within blocks of
      {block_size} columns and 0 between blocks
  block_toeplitz:
    _target_: simstudy.scenarios.designs.block_toeplitz
    description: >-
      the rows of X were Gaussian with unit variances, and correlation ρ^|j−k| within blocks of
      {block_size} columns and 0 between blocks, where ρ = {rho}
  equicorrelated:
    _target_: simstudy.scenarios.designs.equicorrelated
    description: >-
      the rows of X were Gaussian with unit variances and correlation ρ = {rho} between all columns
  identity:
    _target_: simstudy.scenarios.designs.identity
    description: the entries of X were independent standard normals
  sparse_graph:
    _target_: simstudy.scenarios.designs.sparse_graph
    description: >-
      the rows of X were Gaussian with unit variances, and their precision matrix was a random graph
      of mean degree {degree}, drawn once from seed {design_seed}
  factor:
    _target_: simstudy.scenarios.designs.factor
    description: >-
      the rows of X were Gaussian with unit variances, of which {factors} common factors explained a
      share ρ = {rho}, with loadings drawn once from seed {design_seed}
  lognormal:
    _target_: simstudy.scenarios.designs.lognormal
    description: >-
      the entries of X were exp(sx), standardised, for s = {log_sd} and standard Gaussian x with
      correlation ρ^|j−k| between columns j and k, where ρ = {rho}
  zero_inflated:
    _target_: simstudy.scenarios.designs.zero_inflated
    description: >-
      the entries of X were max(x, 0), standardised, for standard Gaussian x with correlation
      ρ^|j−k| between columns j and k, where ρ = {rho}
  two_valued:
    _target_: simstudy.scenarios.designs.two_valued
    description: >-
      the entries of X were the signs of Gaussian variables with correlation ρ^|j−k| between columns
      j and k, where ρ = {rho}
  totals:
    _target_: simstudy.scenarios.designs.totals
    description: >-
      the rows of X were Gaussian with unit variances. The number of totals was {totals}, each a
      column that was the sum of {total_of} independent others but for a share {own_share} of its
      variance. The remaining columns had correlation ρ^|j−k|, where ρ = {rho}
  rare:
    _target_: simstudy.scenarios.designs.rare
    description: >-
      the entries of X were independent Binomial(2, f) counts, with each column's f uniform between
      {min_frequency} and {max_frequency} and drawn once from seed {design_seed}
  file:
    _target_: simstudy.scenarios.designs.file
    description: the matrix X was read from {path}, standardised, and held fixed unless fewer than all of its rows were drawn
signal:
  random:
    _target_: simstudy.scenarios.signals.random
    description: >-
      the coefficient vector β had {s0} non-zero entries of size {amplitude}, at places redrawn for
      each replicate
  mixed:
    _target_: simstudy.scenarios.signals.mixed
    description: >-
      the coefficient vector β had {s0} non-zero entries, with sizes log-uniform between
      {min_amplitude} and {max_amplitude}, and with sizes and places redrawn for each replicate
  normal:
    _target_: simstudy.scenarios.signals.normal
    description: >-
      the coefficient vector β had {s0} non-zero entries, which were normal with mean 0 and SD
      {amplitude}, with values and places redrawn for each replicate
  first:
    _target_: simstudy.scenarios.signals.first
    description: >-
      the first {s0} entries of the coefficient vector β had size {amplitude}, and the rest were 0
  alternate:
    _target_: simstudy.scenarios.signals.alternate
    description: >-
      the coefficient vector β had {s0} non-zero entries of size {amplitude}, in every other place
      from the first
  parts:
    _target_: simstudy.scenarios.signals.parts
    description: >-
      no total had an effect, each of a total's parts had coefficient {part_effect}, and {s0} other
      columns, redrawn for each replicate, had coefficients of size {amplitude}
  mimic:
    _target_: simstudy.scenarios.signals.mimic
    description: >-
      a random {s0} of the columns had no effect, and the others had the coefficients β that best
      imitate effects of size {amplitude} in those
  explicit:
    _target_: simstudy.scenarios.signals.explicit
    description: the coefficient vector β began {beta}, and any further entries were 0
outcome:
  linear:
    _target_: simstudy.model.outcomes.continuous.linear
    description: the outcome was y = Xβ + ε, with noise ε independent of X
  logistic:
    _target_: simstudy.model.outcomes.binary.logistic
    description: >-
      the outcome was binary, with log odds Xβ plus an intercept that gave a prevalence of
      {prevalence}
  poisson:
    _target_: simstudy.model.outcomes.count.poisson
    description: >-
      the outcome was a Poisson count, with log mean Xβ plus an intercept that gave a mean count of
      {mean_count}
  negative_binomial:
    _target_: simstudy.model.outcomes.count.negative_binomial
    description: >-
      the outcome was a negative binomial count with variance μ + φμ², where φ = {dispersion} and
      log μ was Xβ plus an intercept that gave a mean count of {mean_count}
  cox:
    _target_: simstudy.model.outcomes.survival.cox
    description: >-
      the outcome was an exponential survival time with log hazard Xβ, of which an expected share
      {censoring} was censored by independent exponential times
corruption:
  additive:
    _target_: simstudy.scenarios.observation.additive
    description: >-
      methods saw Z = X + W in place of X, with errors W independent of X and of the outcome
  multiplicative:
    _target_: simstudy.scenarios.observation.multiplicative
    description: methods saw Z in place of X, each entry multiplied by exp(W) for Gaussian errors W
  averaged:
    _target_: simstudy.scenarios.observation.averaged
    description: >-
      methods saw Z in place of X, each row the mean of between 1 and {most_repeats} measurements X
      + W, and were told each row's error variances
  uneven:
    _target_: simstudy.scenarios.observation.uneven
    description: >-
      methods saw Z = X + W in place of X, with each error rescaled by a known lognormal factor that
      had mean square 1 and SD {unevenness} on the log scale
  miscalibrated:
    _target_: simstudy.scenarios.observation.miscalibrated
    description: >-
      methods saw Z = 1 + bX + W in place of X, where b = {error_slope}, and were told neither b nor
      the variance of the errors W
  misclassified:
    _target_: simstudy.scenarios.observation.misclassified
    description: >-
      methods saw Z in place of X, each two-valued entry read with sensitivity {sensitivity} and
      specificity {specificity}
missingness:
  random:
    _target_: simstudy.scenarios.missingness.random
    description: a share {missing} of the values of Z was missing completely at random
  dependent:
    _target_: simstudy.scenarios.missingness.dependent
    description: >-
      a share {missing} of the values of Z was missing at random. Every fourth column was complete,
      and the larger its value, the likelier the next three were to be missing
  censored:
    _target_: simstudy.scenarios.missingness.censored
    description: >-
      the lowest share {missing} of each column of Z was missing, as below a detection limit, and
      methods were told so
error:
  equal:
    _target_: simstudy.scenarios.errors.equal
    description: the errors were independent between columns, with SD σ_w = {error_sd}
  unequal:
    _target_: simstudy.scenarios.errors.unequal
    description: >-
      the errors were independent between columns, with SDs that cycled through 0, 0.4, 0.8, 1.2 and
      1.6 times σ_w = {error_sd}
  correlated:
    _target_: simstudy.scenarios.errors.correlated
    description: >-
      the errors had SD σ_w = {error_sd} and correlation r^|j−k| between columns j and k, where r =
      {error_rho}
  partial:
    _target_: simstudy.scenarios.errors.partial
    description: >-
      an evenly spread share {noisy_share} of the columns had independent errors with SD σ_w =
      {error_sd}, and the rest were exact
error_law: &laws
  gaussian:
    _target_: simstudy.scenarios.laws.gaussian
    description: a Gaussian distribution
  t:
    _target_: simstudy.scenarios.laws.t
    description: a t distribution with {df} degrees of freedom, scaled to the stated SD
  laplace:
    _target_: simstudy.scenarios.laws.laplace
    description: a Laplace distribution
  exponential:
    _target_: simstudy.scenarios.laws.exponential
    description: >-
      a skewed distribution (exponential with probability {nonzero_share} and otherwise 0, then
      centred and scaled)
noise_law: *laws
