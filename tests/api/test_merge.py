import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TINY, table

import simstudy
from simstudy.study.store.merging import _same
from simstudy.study.store.record import Record, Status, StoredFit

PLUGIN = """
def f(Z, y, error_cov, alpha, rng, k=0): return rng.choice(12, int(open('k').read()) + k, False)
def first(selected): return selected[0]
"""
RUN = [*TINY, "methods=[]", "+method.a._target_=plugin.f", "reps=7"]


@pytest.fixture(autouse=True)
def plugin(write):
    write("plugin.py", PLUGIN)
    write("k", "3")


def test_shares_merge_into_the_whole_run_and_identical_fits_count_once(cli):
    words = [*RUN, "+measure.first._target_=plugin.first"]
    cli(*words, "out=whole")
    for share in (1, 2, 3):
        cli(*words, f"share={share}/3", f"out=part{share}")
    assert (
        table("replicates", "part2").rep.tolist() == [1, 4]
        and not table(folder="part2").missing.any()
    )
    cli("merge", "out", "part1", "part2")
    assert table()[["reps", "missing"]].to_numpy().tolist() == [[5, 2]]
    assert cli("merge", "out", "part3", "part1", "whole").code == 0
    for name in ("summary", "replicates"):
        pd.testing.assert_frame_equal(table(name), table(name, "whole"))
    assert cli(*words).err.startswith("0 fits to run in 0 cell(s); the store holds 7.")


def test_different_cells_and_methods_are_joined(cli):
    cli(*RUN, "out=one")
    cli(*RUN, "scenario.n=50", "+method.b.base=a", "+method.b.k=1", "out=two")
    summary = simstudy.merge("out", "one", "two").summary
    expected = [[40, "a", 7], [40, "b", 0], [50, "a", 7], [50, "b", 7]]
    assert summary[["n", "method", "reps"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("seed=2", "differ in the seed"),
        ("+method.a.k=1", "settings of method 'a'"),
        ("+method.a.k=0,1", "which settings of method 'a' are swept"),
        ("file", "the file k, which fits read"),
        ("fit", "different fits of method 'a' in cell"),
    ],
)
def test_a_conflict_is_refused_by_name_and_nothing_is_written(cli, write, change, message):
    cli(*RUN, "out=one")
    write("k", "4" if change == "file" else "3")
    cli(*RUN, "out=two", *[change] * ("=" in change))
    if change == "fit":
        with closing(sqlite3.connect("two/results.sqlite")) as db, db:
            db.execute("UPDATE fits SET rep = 6 - rep")
    result = cli("merge", "out", "one", "two")
    assert result.code == 2 and message in result.err and not Path("out").exists()


def test_fits_from_two_processors_are_one_fit_unless_their_data_differ():
    def record(shift=0.0, data_sum=50.0):
        beta, z = np.array([1.0, 0, 0]), np.array([6, 1e-4, -1]) + shift
        outcome = StoredFit(simstudy.Fit(scores=z), beta != 0, beta, {}, data_sum)
        return Record("", "", 0, 0, Status.OK, packed=outcome.pack())

    assert _same(record(), record(5e-6), is_users=True)
    assert not _same(record(), record(0.06), is_users=True)
    assert _same(record(), record(0.06), is_users=False)  # as cocolasso's penalty can tip
    assert not _same(record(), record(data_sum=50.01), is_users=False)
