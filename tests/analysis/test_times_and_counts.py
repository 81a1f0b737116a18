"""Survival times and counts, as an analyst gives them."""

import numpy as np
import pandas as pd
import pytest

from simstudy import FDPSelector, analyse, select, simulate

KEYS = {"n": 500, "p": 8, "beta": [0.7, 0, 0, -0.7], "error_sd": 0.4}
TIMES = simulate(KEYS | {"outcome": "cox"})
COUNTS = simulate(KEYS | {"outcome": "negative_binomial", "exposure_sd": 0.7})
STATED = {"error_sd": 0.4, "progress": False}


def cohort(data=TIMES, **columns):
    return pd.DataFrame(data.Z).add_prefix("x").assign(**columns)


@pytest.mark.parametrize("data", [TIMES, COUNTS])
@pytest.mark.parametrize(
    "way",
    [
        lambda Z, rng: {"Z": Z, "error_cov": 0.16 * np.eye(8) + 0.001, "groups": True},
        lambda Z, rng: {"Z": np.where(rng.random(Z.shape) < 0.1, np.nan, Z), "reliability": 0.86},
        lambda Z, rng: {"Z": Z, "repeats": rng.normal(0, 0.4, (200, 8))},
        lambda Z, rng: {"Z": Z, "error_sd": rng.uniform(0.39, 0.41, Z.shape)},
        lambda Z, rng: {"Z": np.exp(Z), "log_error_sd": 0.4, "transform": "log"},
        lambda Z, rng: {"Z": Z, "error_sd": 0.4, "method": "dcocolasso_plus"},
    ],
)
def test_each_way_of_stating_the_error_finds_the_log_ratios(data, way):
    arguments = way(data.Z, np.random.default_rng(0))
    result = select(y=data.y, event=data.event, offset=data.offset, alpha=0.01, **arguments)
    assert list(result.selected) == [0, 3]
    assert (abs(result.table.estimate - data.beta) < 3 * result.table.std_error).all()
    assert result.table.std_error.max() < 0.16


@pytest.mark.parametrize("data", [TIMES, COUNTS])
def test_a_covariate_takes_the_effect_of_a_column_that_only_resembles_it(data):
    Z = data.Z[:, 1:].copy()
    Z[:, 0] = data.X[:, 0] + np.random.default_rng(0).normal(0, 0.8, 500)
    given = {"event": data.event, "offset": data.offset, "error_sd": 0.4, "alpha": 0.01}
    assert list(select(Z, data.y, **given).selected) == [0, 2]
    assert list(select(Z, data.y, covariates=data.X[:, 0], **given).selected) == [2]


def test_an_offset_takes_the_effect_of_a_column_that_only_lengthens_the_exposure():
    rng = np.random.default_rng(0)
    exposure = COUNTS.X[:, 0]
    y = rng.poisson(np.exp(exposure))
    assert list(select(COUNTS.Z, y, error_sd=0.4, outcome="count", alpha=0.01).selected) == [0]
    assert not len(select(COUNTS.Z, y, error_sd=0.4, offset=exposure, alpha=0.01).selected)


def test_events_may_be_spelled_in_any_way_and_the_result_counts_them():
    died, events = TIMES.event > 0, int(TIMES.event.sum())
    plain = analyse(cohort(t=TIMES.y, d=died), "t", event="d", **STATED)
    assert (plain.outcome, plain.events) == ("survival", events)
    assert f"Cox's model: {events} events, and {500 - events} times censored" in plain.used[1]
    competing = np.where(died, 2, np.arange(500) % 2)
    for column, event in (
        (np.where(died, "Dead ", "alive"), "d"),
        (1 + died, "d=2"),
        (competing, "d=2"),
        (competing, {"d": 2}),
        (1 - died, "d<1"),
    ):
        other = analyse(cohort(t=TIMES.y, d=column), "t", event=event, **STATED)
        pd.testing.assert_frame_equal(other.table, plain.table)
    selector = FDPSelector(error_sd=0.4).fit(TIMES.Z, TIMES.y, event=died)
    assert list(selector.get_support()) == list(plain.table.selected)


def test_rows_without_an_event_are_left_out_and_not_censored():
    status = pd.Series(1 + TIMES.event).mask(np.arange(500) < 3)
    result = analyse(cohort(t=TIMES.y, d=status), "t", event="d=2", **STATED)
    assert result.rows == 497 and "Left out 3 rows without an event: 1, 2, 3." in result.facts


def test_a_subjects_rows_share_a_time_that_is_never_averaged():
    rng, twice = np.random.default_rng(0), np.repeat(np.arange(500), 2)
    table = pd.DataFrame(TIMES.X[twice] + rng.normal(0, 0.5, (1000, 8))).add_prefix("x")
    table = table.assign(id=twice, t=TIMES.y[twice], d=TIMES.event[twice])
    result = analyse(table, "t", event="d", subject="id", alpha=0.01, progress=False)
    assert result.events == TIMES.event.sum() and list(result.selected) == [0, 3]
    table.loc[0, "t"] += 1
    with pytest.raises(ValueError, match="differs between the rows of subject"):
        analyse(table, "t", event="d", subject="id", **STATED)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": TIMES.y - 0.01, "d": TIMES.event}, {"event": "d"}, "a time cannot be negative"),
        ({"y": TIMES.y, "d": np.arange(500) % 3}, {"event": "d"}, "values 0, 1, 2.*'d=2'"),
        ({"y": TIMES.y, "d": 1 + TIMES.event}, {"event": "d"}, "values 1.0, 2.0.*'d=2'"),
        ({"y": TIMES.y, "d": np.arange(500) < 9}, {"event": "d"}, "too few events: 9"),
        ({"y": TIMES.y, "censor": TIMES.event}, {"event": "censor"}, "1 might mean an event or"),
        ({"y": TIMES.y}, {"outcome": "survival"}, "needs `event`"),
        ({"y": TIMES.y, "d": TIMES.event}, {"event": "d", "outcome": "count"}, "has no `event`"),
        ({"y": TIMES.y, "d": TIMES.event, "e": TIMES.event}, {"event": "d"}, "'e'.*duplicates"),
        (
            {"y": TIMES.y, "d": TIMES.event},
            {"event": "d", "method": "dlasso"},
            "a survival outcome",
        ),
        ({"y": COUNTS.y - 1}, {"outcome": "count"}, "a count cannot be negative"),
        ({"y": COUNTS.y / 2}, {"outcome": "count"}, "give whole counts"),
        ({"y": 1.0 * (np.arange(500) < 5)}, {"outcome": "count"}, "too few events: 5"),
        ({"y": COUNTS.y, "t": np.linspace(1, 365, 500)}, {"offset": "t"}, "log of the exposure"),
        ({"y": COUNTS.y}, {"outcome": "poisson"}, "binary, continuous, count, survival"),
    ],
)
def test_bad_input_names_its_cause(columns, options, message):
    with pytest.raises(ValueError, match=message):
        analyse(cohort(**columns), "y", **options, **STATED)


def test_an_evident_censored_time_is_not_fitted_as_a_quantity():
    table = cohort(futime=TIMES.y, status=TIMES.event)
    with pytest.raises(ValueError, match=r"'futime' looks like a time.*give `event` 'status'"):
        analyse(table, "futime", exclude="status", **STATED)
    assert analyse(table, "futime", exclude="status", outcome="continuous", **STATED).events is None


def test_skewed_whole_numbers_earn_a_line_about_counts():
    assert "set `outcome` to count" in select(COUNTS.Z, COUNTS.y, error_sd=0.4).used[1]
    for y in (COUNTS.y + 0.5, np.arange(500) % 10):
        assert select(COUNTS.Z, y, error_sd=0.4).used[1] == "The outcome is taken as continuous."


def test_the_command_checks_and_reports_a_survival_analysis(cli):
    cohort(t=TIMES.y, status=1 + TIMES.event).to_csv("d.csv", index=False)
    options = ["--response", "t", "--event", "status=2", "--error-sd", "0.4", "--check", "10"]
    text = " ".join(cli("select", "d.csv", *options).out.split())
    assert "Events are status=2" in text and "hazard_ratio" in text
    assert "change in the log hazard" in text and "met its target" in text
