"""The constants that tune our two methods. docs/bayes-calibrated.md describes the steps.

They were set by simulation. Sizes of pieces of work, which change no result, stand by their code.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Row weights
    size_padding: float = 3.0  # average columns that a row's size counts, lest it be near 0
    largest_size: float = 2.0  # times the median; larger rows are scaled down, whatever their noise
    steepest_noise: float = 1.5  # the noise SD grows at most as this power of a row's size
    uneven_t: float = 2.0  # the |t| below which that power is taken as 0

    # Normal scores of the noise
    # Only effects of this many standard errors are taken out before the residuals are ranked. A
    # lesser one might be a few outliers, which would then escape the ranking and confirm it.
    clear_z: float = 4.5
    rank_steps: int = 7  # each moves the fit only part of the way when the noise is far from normal
    bandwidth: float = 0.25  # of the residuals' smoothed law, in units of their 90% point
    tail_z: float = 4.0  # about where a column is selected, and so where tails must be safe

    # Regressions of a column on the others
    wide_p: int = 2500  # beyond this many columns, with a diagonal Σ_w, no p × p matrix is formed
    most_neighbours: int = 100  # and no more than a quarter of the rows
    searches: int = 3  # of very many columns, for those that correlate with what is left of a node
    factor_gap: float = 1.5  # common factors end where one eigenvalue is this many times the next
    most_factors: int = 30
    factor_width: float = 4.0  # a factor's prior variance, times p: a loading is about p^-½
    least_reliability: float = 0.05  # of any column, or combination of columns

    # Missing values
    # Of the first filling's pull on a correlation, when the rounds are first kept. Its pull on a
    # total's regression on many parts fades several times more slowly.
    forgotten: float = 1e-8
    most_rounds: int = 16
    averaged_rounds: int = 6  # that follow those
    clear_width: float = 4.0  # the prior variance of a clear neighbour's coefficient
    completions: int = 2  # from which the filled values' errors are estimated

    # The shortlist of very many columns
    places: int = 1250
    stand_ins: float = 0.3  # the share of the places for an even sample of the rest

    # The prior
    least_size: float = 4.0  # in standard errors; smaller signals could not be told from 0
    nulls_per_column: float = 0.1  # prior counts against the rate, which expects about ten signals

    # The sampler
    # Each chain starts by believing this share of y to be noise, so only some fill up.
    starts: tuple[float, ...] = (1.0, 0.3, 0.1, 0.03)
    # With more columns than this for each place in the support, a full one could fit y exactly and
    # never empty, so all chains start bare.
    choice: int = 5
    pilot_sweeps: int = 40  # of each chain, to learn roughly how much the error in X̂ matters
    renewals: int = 6  # shorter pilots, after each of which what depends on the fit is renewed
    # The work that a fit of n rows and p columns takes apart from its sampler, over p(n + p). Small
    # data get the least work, which is about a tenth of a second.
    work_per_entry: float = 600.0
    least_work: float = 4e8
    attention: float = 3.0  # a column is visited with this many times its probability's root,
    least_visits: float = 0.02  # and no less often than this
    least_unrest: float = 0.15  # how often a member that is sure of its place is offered another
    longest_period: int = 25  # sweeps between those that visit all columns, and find hidden pairs
    relocations: int = 6  # the most in a sweep; they then take about half of its time
    pair_effort: float = 0.4  # the most often that a column is tried with its parent or grandparent
    # One analysis can afford more sampling than a study's thousands. At this standard error, 0.05
    # is three and a half standard errors of the difference between two seeds.
    analysis_tolerance: float = 0.01
    analysis_sweeps: int = 40_000

    # The own z, and the statistic
    least_draws: int = 50  # over which they are averaged; a long run gives more,
    draws_apart: int = 5  # this many sweeps apart
    least_slope: float = 0.1  # of z in a standardised β; below it there is no own part to be seen
    # A support is partly chosen for fitting the noise beside the tested column. That thickens the
    # far tails of t about as keeping only this share of its degrees of freedom would.
    df_share: float = 0.4
    substitutes: int = 2  # of each hypothesis, at most; more change nothing
    substitute_z: float = 3.0  # that one would have, were the hypothesis true
    improbable: float = 0.02  # a hypothesis that is less so matters only in a sum over many,
    few_draws: int = 6  # so this many draws serve for it
    seen_share: float = 0.7  # of the prior on sizes that follows the draws; the rest is normal
    least_probability: float = 0.2  # with no floor, a list of sure signals would gain junk

    # Groups
    largest_group: int = 5
    group_correlation: float = 0.3  # with the first member, so that the members are alike
    group_probability: float = 0.5  # no group is reported that is more likely false than true
    group_stride: int = 8  # one in so many improbable groups stands for them

    # Estimates
    supported: float = 0.5  # the probability from which a column is in the small model
    plausible: float = 0.1  # and from which it is examined as a total of other columns
    open_path_z: float = 1.5  # beyond which a part's instrument is taken to hold the other parts
    clear_slope: float = 0.5  # standard errors by which an equation's slope must be above 0
    attenuation_sd: float = 0.25  # the relative SD of the correction for missing values
    might_be_selected: float = 0.2  # the q-value up to which limits allow for the selection


TUNING = Tuning()
