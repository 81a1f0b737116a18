"""`challenge`, on methods whose FDR in every cell is known."""

import shlex
from functools import partial

import numpy as np
import pytest
from helpers import table
from hypothesis import given
from hypothesis import strategies as st

import simstudy
from simstudy import StudyError
from simstudy.search import space

NULL = {"design": "identity", "n": 10, "p": 2, "s0": 0}


@pytest.fixture
def challenge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return partial(simstudy.challenge, budget=400, n_jobs=1, report=False, progress=False)


def fails_in_a_corner(rng, n, error_sd):
    return [0] if rng.random() < (0.9 if n > 100 and error_sd > 0.7 else 0.1) else []


def coin(rng):
    return [0] if rng.random() < 0.3 else []


def test_it_finds_the_corner_and_resumes_with_nothing_to_fit(challenge):
    ranges = {"n": (10, 1000), "error_sd": (0.1, 1)}
    found = challenge(fails_in_a_corner, NULL, ranges, out="out")
    assert found.worst["n"] > 100
    assert found.worst["error_sd"] > 0.7
    assert found.summary.fdr_verdict[0] == "violated"
    assert 380 < found.stored <= 400
    again = challenge(fails_in_a_corner, NULL, ranges, out="out")
    assert (again.stored, again.worst) == (found.stored, found.worst)
    rerun = eval(found.command[:-1] + ", report=False, n_jobs=1)")
    assert rerun.summary.fdr[0] == found.summary.fdr[0]


def test_its_own_change_of_seed_is_not_announced_as_a_loss(challenge, capfd):
    challenge(coin, NULL, {"n": (10, 1000)}, budget=100, progress=True)
    said = capfd.readouterr().err
    assert "Confirming with another seed" in said and "not reused" not in said


def test_the_confirmed_figure_lacks_the_searchs_bias(challenge):
    found = challenge(coin, NULL, {"n": (10, 1000)}, budget=2400)
    assert found.searched.fdr[:3].mean() > 0.36
    assert found.summary.fdr.mean() == pytest.approx(0.3, abs=3 * np.sqrt(0.21 / 600))
    assert set(found.summary.cell) == set(found.searched.cell[:3])


def test_it_finds_the_uncorrected_lassos_failure_in_the_built_in_space(challenge):
    found = challenge("dlasso", {"p": 20})
    assert found.summary.fdr[0] > 0.4
    assert set(found.searched.p) == {20}
    assert {"totals", "toeplitz", "lognormal"} <= set(found.searched.design)


def test_the_command_line_skips_impossible_cells_and_its_command_gives_the_figure(cli, write):
    write("mine.py", "def first(rng, k):\n    return range(rng.integers(k + 1))\n")
    method = ["+method.mine._target_=mine.first", "+method.mine.k=2", "alpha=0.2"]
    ranges = ["scenario.s0=1..9", "scenario.p=6", "scenario.n=20", "scenario.signal=first,random"]
    done = cli("challenge", *method, *ranges, "measure=power", "budget=400", "n_jobs=1", "out=out")
    assert done.code == 0
    assert "lowest Power" in done.out
    assert "exceeds p=6" in " ".join(done.out.split())
    command = shlex.split(done.out.split("again:\n")[1].splitlines()[0])
    assert cli(*command[3:], "n_jobs=1", "out=again").code == 0
    (again,) = table(folder="again").itertuples()
    assert table().set_index("cell").power[again.cell] == again.power
    assert again.s0 > 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ranges": {"n": (50, 20)}}, "must rise"),
        ({"ranges": {"m": (1, 2)}}, "unknown scenario key 'm'"),
        ({"ranges": {"n": (2, 5)}}, "no cell in these ranges .* at least 10"),
        ({"ranges": {"rho": (0.1, 0.5)}}, "rho has no effect"),
        ({"ranges": [1, 2]}, "must be a dict"),
        ({"measure": "selected"}, "set `worst`"),
        ({"measure": "fdrr", "worst": "highest"}, "unknown measure"),
        ({"measure": "coverage", "ranges": {"n": (10, 20)}}, "no coverage in any cell"),
        ({"budget": 5}, "at least 100"),
    ],
)
def test_bad_settings_are_named(challenge, arguments, message):
    with pytest.raises(StudyError, match=message):
        challenge(coin, NULL, **arguments)


@given(st.integers(0, 50), st.integers(1, 500), st.booleans())
def test_points_fill_their_range_and_stay_in_it(low, width, is_real):
    ends = (low / 100, (low + width) / 100) if is_real else (low, low + width)
    values = [point["k"] for point in space.points([space.written({"k": ends})], 256, seed=1)]
    assert {type(value) for value in values} == {type(ends[0])}
    assert ends[0] <= min(values) < ends[0] + 0.05 * (ends[1] - ends[0]) + 1e-9
    assert ends[1] >= max(values) > ends[1] - 0.05 * (ends[1] - ends[0]) - 1e-9
