"""The leaderboard, the comparison and their figures, for methods whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_hex

import simstudy
from simstudy.measures.leaderboard import common_cells, leaderboards
from simstudy.report.documents import terminal
from simstudy.report.figures.fdp import fdp_figures
from simstudy.report.prose import standings

STUDY = """
reps: 50
baseline: half
methods: [half, most, greedy, nothing, coin]
method:
  limit: {_target_: known.pick, count: 4, _tags_: [limit]}
  half: {_target_: known.pick, count: 2}
  most: {_target_: known.pick, count: 3, _tags_: [ours]}
  greedy: {_target_: known.pick, count: 4, errs_from: 30}
  nothing: {_target_: known.pick, count: 0}
  coin: {_target_: known.pick, count: 4, fails: true}
scenarios:
  a:
    <<: &base {p: 8, s0: 4, signal: first}
    claims: [comparison, control]
    methods: [limit, half, most, greedy, nothing, coin]
    n: [20, 30]
  b: {<<: *base, cells: [{n: 11}, {n: 10, s0: 0}]}
  c: {<<: *base, methods: [half, greedy], n: 40}
"""
# The signals are the first four. With 11 rows only one is found, and with 10 none.
KNOWN = """
def pick(Z, y, error_cov, alpha, rng, count, errs_from=99, fails=False):
    if fails and y[0] > 0:
        raise ValueError("tails")
    return [*range(min(count, len(y) - 10)), *[6, 7] * (len(y) >= errs_from)]
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    (folder / "study").mkdir()
    (folder / "study/s.yaml").write_text(STUDY)
    (folder / "known.py").write_text(KNOWN)
    with pytest.warns(UserWarning, match="tails"):
        return simstudy.run(study="s", config_dir=folder, out=folder, n_jobs=1, report=False)


def test_every_mean_is_over_the_same_cells_and_a_violation_or_failure_finds_nothing(results):
    board = results.leaderboard.set_index("variant")
    assert list(board.index) == ["most", "half", "greedy", "coin", "nothing"]
    assert board.loc["most", ["held", "delivered_power", "share_of_limit"]].tolist() == (
        pytest.approx([4, (0.75 + 0.75 + 0.25) / 3, 0.75])
    )
    assert board.loc[
        "greedy", ["violated", "power", "delivered_power", "share_of_limit"]
    ].tolist() == (pytest.approx([1, 2.25 / 3, 1.25 / 3, 0.5]))
    fits = results.replicates.query("variant == 'coin' and s0 == 4")
    means = fits.power.fillna(0).groupby(fits.rep).mean()
    assert 0.2 < means.mean() < 0.6
    assert board.loc["coin", ["power", "power_mcse"]].tolist() == (
        pytest.approx([means.mean(), means.sem()])
    )


def test_the_first_screen_names_a_method_and_what_the_board_leaves_out(results):
    screen = terminal.screen(results).text
    assert max(map(len, screen.splitlines())) <= 80
    screen = " ".join(screen.split())
    assert screen.startswith("Use most. It delivers the most power, 0.583.")
    assert "1 more cell(s)" in screen and "violated by greedy in 1 of 1" in screen
    assert "ours" not in screen and "Corollary" not in screen and "abstract" not in screen


def test_a_violation_in_the_boards_own_cells_by_a_method_left_out_is_named(results):
    rows = results.summary.query("variant in ['most', 'half']")
    (board,) = leaderboards(results, rows.query("scenario != 'c'"))
    assert "violated by greedy in 2 of 5 cell(s)" in standings.beyond(results, board)[-1]


@pytest.mark.parametrize(
    ("methods", "changes", "start"),
    [
        (["greedy", "nothing"], {}, "greedy delivers the most power, 0.417. Of 4"),
        (
            ["most", "half"],
            {"given": lambda rows: np.where(rows.variant == "most", "Σ", "")},
            "Use half",
        ),
        (["most", "half"], {"reps": 49}, "Too few replicates"),
        (["most", "half"], {"fdr_verdict": "undecided"}, "most delivers"),
        (
            ["most", "nothing"],
            {"given": lambda rows: np.where(rows.variant == "most", "Σ", "")},
            "No method",
        ),
    ],
)
def test_no_method_is_urged_that_violates_is_untested_or_needs_the_truth(
    results, methods, changes, start
):
    rows = results.summary.query("variant in @methods and scenario != 'c'").assign(**changes)
    assert standings.describe(results, leaderboards(results, rows)[0]).advice.startswith(start)


def test_a_verdict_that_could_go_either_way_widens_the_error(results):
    rows = results.summary.query("variant in ['most', 'half'] and n == 20")
    close = rows.assign(fdr_lower_bound=0.12, fdr_mcse=0.01)
    errors = (leaderboards(results, r)[0].table.delivered_power_mcse[0] for r in (rows, close))
    assert list(errors) == pytest.approx([0, 0.75 / 2])


def test_boards_are_full_rectangles_that_leave_no_comparison_out():
    rng = np.random.default_rng(0)
    for _ in range(50):
        ran = {f"c{i}": frozenset(np.flatnonzero(rng.random(6) < 0.6)) for i in range(8)}
        boards = common_cells(ran)
        shown = {(m, cell) for methods, cells in boards for m in methods for cell in cells}
        assert shown == {(m, cell) for cell in ran if len(ran[cell]) > 1 for m in ran[cell]}


def test_a_method_that_selects_nothing_does_not_compare_well(results):
    idle = simstudy.load(results.folder, baseline="nothing")
    comparison, control, _ = idle.verdicts
    assert (comparison.outcome, control.outcome) == ("Not supported", "Supported")
    assert "nothing is ever selected" in control.evidence
    table = results.verdicts[0].table.set_index("Rival")
    assert table.loc[["most", "greedy", "nothing"]].iloc[:, 1:].to_numpy().tolist() == [
        ["0 / 0", "0 / 2", "–", "no"],
        ["0 / 1", "1 / 1", "–", "yes"],
        ["0 / 0", "2 / 0", "–", "yes"],
    ]


def test_the_leaderboards_figure_and_the_grid_show_those_numbers(results):
    figure = results.plot(kind="leaderboard", methods={"half": "H", "most": "M", "greedy": "G"})
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["M", "H", "G"]
    widths = [bar.get_width() for bar in figure.axes[1].patches]
    assert widths == pytest.approx([1.75 / 3, 1.25 / 3, 1.25 / 3])
    fdr, power = results.plot("n", kind="grid", where={"scenario": "a"}, methods="greedy").axes
    assert [entry.get_text() for entry in fdr.texts] == ["0.00", "0.33†"]
    assert [entry.get_text() for entry in power.texts] == ["1.00", "1.00"]
    (mesh,) = fdr.collections
    assert list(map(to_hex, mesh.get_facecolors())) == ["#ffffff", "#f3b08c"]
    assert [entry.get_position()[1] for entry in fdr.texts] == list(fdr.get_yticks())


def test_each_methods_fdps_are_in_its_own_row_though_another_has_none(results):
    scores = results.by_replicate.scores.where(
        results.replicates.eval("variant != 'half' or n != 30"), axis=0
    )
    gapped = replace(results, by_replicate=replace(results.by_replicate, scores=scores))
    (figure,) = fdp_figures(gapped, results.manifest.scenarios[0])
    fewer_rows, more_rows = figure.axes
    row = [label.get_text() for label in fewer_rows.get_yticklabels()].index("greedy")
    for axis, wanted in ((fewer_rows, []), (more_rows, [row])):
        boxes = [c.get_paths()[0].get_extents() for c in axis.collections if c.get_paths()]
        assert [round((box.y0 + box.y1) / 2) for box in boxes if box.x1 > 0] == wanted
    assert max(box.x1 for box in boxes) == pytest.approx(1 / 3)


def test_many_methods_are_shared_between_figures_with_the_baseline_in_each(results):
    from simstudy.report.figures.standard import _teams

    teams = _teams(results, [*"abcdefg", "half", *"hijklmn"])
    assert teams == [["half", *"abcdefg"], ["half", *"hijklmn"]]
