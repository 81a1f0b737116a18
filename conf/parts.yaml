# The built-in parts of a scenario, by slot. A report quotes the descriptions of those that it used.
generator: {}
design:
  toeplitz:
    _target_: simstudy.scenarios.designs.toeplitz
    description: Rows of X are Gaussian with Σ_jk = ρ^|j−k|
  block:
    _target_: simstudy.scenarios.designs.block
    description: Rows of X are Gaussian, with correlation ρ within blocks and 0 between
  block_toeplitz:
    _target_: simstudy.scenarios.designs.block_toeplitz
    description: Rows of X are Gaussian, with Σ_jk = ρ^|j−k| within blocks and 0 between
  equicorrelated:
    _target_: simstudy.scenarios.designs.equicorrelated
    description: Rows of X are Gaussian, with correlation ρ between all columns
  identity:
    _target_: simstudy.scenarios.designs.identity
    description: Entries of X are independent standard normals
  sparse_graph:
    _target_: simstudy.scenarios.designs.sparse_graph
    description: Rows of X are Gaussian, and Σ⁻¹ is a sparse random graph
  factor:
    _target_: simstudy.scenarios.designs.factor
    description: Gaussian common factors explain a share ρ of each column of X
  lognormal:
    _target_: simstudy.scenarios.designs.lognormal
    description: Entries of X are exp(log_sd · x) for Toeplitz Gaussian x, standardised
  zero_inflated:
    _target_: simstudy.scenarios.designs.zero_inflated
    description: Entries of X are max(x, 0) for Toeplitz Gaussian x, standardised
  two_valued:
    _target_: simstudy.scenarios.designs.two_valued
    description: Entries of X are the signs of Toeplitz Gaussian x
  totals:
    _target_: simstudy.scenarios.designs.totals
    description: >-
      Rows of X are Gaussian. Each total is the sum of total_of independent columns, but for
      own_share of its variance; the other columns are Toeplitz
  rare:
    _target_: simstudy.scenarios.designs.rare
    description: Entries of X are Binomial(2, f), with a small f for each column
  file:
    _target_: simstudy.scenarios.designs.file
    description: X is read from a file, standardised and held fixed
signal:
  random:
    _target_: simstudy.scenarios.signals.random
    description: β has s₀ entries of size |β|, at places redrawn for each replicate
  mixed:
    _target_: simstudy.scenarios.signals.mixed
    description: β has s₀ entries of log-uniform size, at places redrawn for each replicate
  normal:
    _target_: simstudy.scenarios.signals.normal
    description: β has s₀ normal entries with SD |β|, at places redrawn for each replicate
  first:
    _target_: simstudy.scenarios.signals.first
    description: The first s₀ entries of β have size |β|
  alternate:
    _target_: simstudy.scenarios.signals.alternate
    description: Every other entry of β, s₀ in all, has size |β|
  parts:
    _target_: simstudy.scenarios.signals.parts
    description: No total has an effect, each of its parts has part_effect, and s₀ other columns have size |β|
  mimic:
    _target_: simstudy.scenarios.signals.mimic
    description: s₀ random columns have no effect, and the others have those that best imitate effects of size |β| there
  explicit:
    _target_: simstudy.scenarios.signals.explicit
    description: β is the stated vector, padded with zeros
outcome:
  linear:
    _target_: simstudy.model.outcomes.continuous.linear
    description: y = Xβ + ε, where ε has SD σ and is independent of X
  logistic:
    _target_: simstudy.model.outcomes.binary.logistic
    description: y is 0 or 1, with log odds Xβ plus an intercept that gives the stated prevalence
  poisson:
    _target_: simstudy.model.outcomes.count.poisson
    description: y is a Poisson count, whose log mean is Xβ plus any offset and an intercept that gives mean_count
  negative_binomial:
    _target_: simstudy.model.outcomes.count.negative_binomial
    description: >-
      y is a count with variance μ + dispersion · μ², where log μ is Xβ plus any offset and an
      intercept that gives mean_count
  cox:
    _target_: simstudy.model.outcomes.survival.cox
    description: >-
      y is an exponential time with log hazard Xβ, unless an independent one censors it, as it does
      in the stated share of rows
corruption:
  additive:
    _target_: simstudy.scenarios.observation.additive
    description: Methods see Z = X + W, where W is independent of X and ε
  multiplicative:
    _target_: simstudy.scenarios.observation.multiplicative
    description: Methods see X times exp(W), entry by entry, for Gaussian W
  averaged:
    _target_: simstudy.scenarios.observation.averaged
    description: Each row of Z is the mean of 1 to most_repeats measurements X + W, and methods are told how many
  uneven:
    _target_: simstudy.scenarios.observation.uneven
    description: Methods see X + W, and the SD of each entry of W, which is lognormal
  miscalibrated:
    _target_: simstudy.scenarios.observation.miscalibrated
    description: Methods see 1 + error_slope · X + W, and X itself in the validated rows
  misclassified:
    _target_: simstudy.scenarios.observation.misclassified
    description: >-
      Two-valued entries are misread, with the stated sensitivity and specificity. Methods are told
      those, or else X itself in the validated rows
missingness:
  random:
    _target_: simstudy.scenarios.missingness.random
    description: Values of Z are missing completely at random
  dependent:
    _target_: simstudy.scenarios.missingness.dependent
    description: Every fourth column is complete, and the larger it is, the likelier the next three are missing
  censored:
    _target_: simstudy.scenarios.missingness.censored
    description: The lowest values of each column of Z are missing, and methods are told so
error:
  equal:
    _target_: simstudy.scenarios.errors.equal
    description: Columns of W are independent, with SD σ_w
  unequal:
    _target_: simstudy.scenarios.errors.unequal
    description: Error SDs cycle through 0, 0.4, 0.8, 1.2 and 1.6 times σ_w
  correlated:
    _target_: simstudy.scenarios.errors.correlated
    description: Errors have SD σ_w and correlation error_rho^|j−k|
  partial:
    _target_: simstudy.scenarios.errors.partial
    description: An evenly spread share of the columns has error, with SD σ_w
error_law: &laws
  gaussian:
    _target_: simstudy.scenarios.laws.gaussian
    description: Gaussian
  t:
    _target_: simstudy.scenarios.laws.t
    description: Student's t, scaled to the stated variance
  laplace:
    _target_: simstudy.scenarios.laws.laplace
    description: Laplace, scaled to the stated variance
  exponential:
    _target_: simstudy.scenarios.laws.exponential
    description: >-
      Exponential with probability nonzero_share and otherwise 0, centred and scaled to the stated
      variance
noise_law: *laws
