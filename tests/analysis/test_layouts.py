"""Each layout of a study's tables gives what `select` gives on the plain arrays."""

import numpy as np
import pandas as pd
import pytest
from helpers import noisy_data

from simstudy import analyse, select

RNG, QUICK = np.random.default_rng(0), {"method": "dcocolasso"}
NAMES = [f"M{j}" for j in range(1, 7)]
ARRAY, RESPONSE, *_ = noisy_data(0, n=60, p=6, signals=2)
PEOPLE = pd.DataFrame({"id": [f"{i:03}" for i in range(60)], "type": "sample", "y": RESPONSE})
PEOPLE = PEOPLE.assign(batch=["a", "b", "c"] * 20, race=RNG.integers(1, 5, 60))
POOLS = pd.DataFrame({"id": [f"qc{i}" for i in range(12)], "type": "pool", "batch": [*"abc"] * 4})
SHEET = pd.concat([PEOPLE, POOLS], ignore_index=True)
SHIFTS = SHEET.batch.map({"a": 0, "b": 1, "c": 3}).to_numpy()[:, None]
LOGS = pd.DataFrame(np.vstack([ARRAY, RNG.normal(0, 0.4, (12, 6))]) + SHIFTS + 5, columns=NAMES)
RAW, BATCHES = np.exp(LOGS), pd.get_dummies(PEOPLE.batch, drop_first=True)
WIDE = pd.concat([SHEET, RAW], axis=1)
POOLED = {"qc": "type=pool", "transform": "log", "adjust": "batch"} | QUICK
PLAIN = {"Z": LOGS[:60], "y": RESPONSE, "covariates": BATCHES} | QUICK
EXPECTED = select(**PLAIN, repeats=LOGS[60:], repeat_ids=POOLS.batch.to_numpy())
SD = pd.Series(np.linspace(0.2, 0.45, 6), NAMES)


def assert_same(result, expected):
    pd.testing.assert_frame_equal(result.table, expected.table, rtol=1e-6)


def test_features_in_rows_with_a_sample_sheet_in_another_order(cli):
    RAW.set_axis(SHEET.id.rename(None)).T.to_csv("d.tsv", sep="\t")
    SHEET[::-1].to_csv("s.csv", index=False, sep=";", decimal=",")
    result = analyse("d.tsv", "y", transpose=True, samples="s.csv", **POOLED)
    assert_same(result, EXPECTED)
    assert "compared within batch, with 9 degrees of freedom" in result.used[2]
    flags = "--transpose --samples s.csv --qc type=pool --transform log --adjust batch --response y"
    assert cli("select", "d.tsv", *flags.split(), "--method", "dcocolasso").out == f"{result}\n"


def test_transposed_names_need_not_come_first_and_annotations_are_left_out():
    data = RAW.set_axis(SHEET.id.str.upper()).T.reset_index(names="name").assign(mz=SD.to_numpy())
    result = analyse(data.iloc[:, ::-1], "y", transpose=True, samples=SHEET, **POOLED)
    assert_same(result, EXPECTED)
    assert "sheet lacks: 'mz'" in result.warnings[0]


def test_a_workbook_with_chosen_rows_and_columns(cli):
    others = WIDE[:9].assign(type="other", y=0, id=list("rstuvwxyz"))
    with pd.ExcelWriter("d.xlsx") as book:
        SHEET.to_excel(book, sheet_name="About")
        pd.concat([WIDE, others]).to_excel(book, sheet_name="Data", index=False)
    result = analyse("d.xlsx", "y", sheet="Data", columns="M*", where="type=sample", **POOLED)
    assert_same(result, EXPECTED)
    assert "Left out 9 rows not meeting type=sample." in result.notes


def test_repeats_in_a_file_of_their_own_are_transformed_and_find_their_batch(cli):
    RAW[60:].set_axis(POOLS.id).T.to_csv("r.csv")
    options = {"repeats": "r.csv", "samples": SHEET, "transform": "log", "adjust": "batch"}
    assert_same(analyse(RAW[:60].set_axis(PEOPLE.id), "y", **options, **QUICK), EXPECTED)


def test_a_condition_reaches_the_pools_only_if_it_is_about_them():
    result = analyse(WIDE, "y", columns="M*", where=["batch=a,b", "race>=2"], **POOLED)
    assert result.rows == ((PEOPLE.batch != "c") & (PEOPLE.race >= 2)).sum()
    assert "8 repeats" in result.used[2]


def test_no_row_meets_a_condition_on_a_value_that_it_lacks_unless_that_is_named(cli):
    region = np.resize(["NA", "EU", "", "AS"], 60)
    LOGS[:60].assign(y=RESPONSE, region=region).to_csv("d.csv", index=False)
    for where, kept in (("region=NA", ["NA"]), ("region!=EU", ["AS"]), ("region!=", ["EU", "AS"])):
        rows = np.isin(region, kept)
        result = analyse("d.csv", "y", where=where, error_sd=0.1, **QUICK)
        assert_same(result, select(LOGS[:60][rows], RESPONSE[rows], error_sd=0.1, **QUICK))
    assert "30 of them for a missing value" in result.facts[0]


def test_each_file_has_its_own_encoding_and_separator(cli):
    names = [f"µ{name}" for name in NAMES]
    data = LOGS[:60].set_axis(names, axis=1).assign(y=RESPONSE)
    errors = pd.DataFrame({"variable": names, "sd": SD})
    expected = analyse(data, "y", error_file=errors, **QUICK)
    data.to_csv("d.txt", sep="\t", encoding="utf-16", index=False)
    errors.to_csv("e.csv", index=False)
    options = {"error_file": "e.csv", "sep": "tab"} | QUICK
    assert_same(analyse("d.txt", "y", encoding="utf-16", **options), expected)
    errors.to_csv("e.csv", index=False, encoding="cp1252")
    words = "select d.txt --response y --error-file e.csv --method dcocolasso --encoding utf-16"
    assert "set --encoding to error_file=cp1252" in " ".join(cli(*words.split()).err.split())
    assert cli(*words.split(), "--encoding", "error_file=cp1252").out == f"{expected}\n"


@pytest.mark.parametrize("column", ["M1", "M6", "y", "age"])
def test_a_column_with_the_other_mark_is_refused_in_any_part_and_harmless_in_none(cli, column):
    data = LOGS[:60].assign(y=RESPONSE + 20, age=np.linspace(20, 70, 60), note="1.5")
    text = data.drop(columns="note").map(lambda value: f"{value:.2f}".replace(".", ","))
    text.assign(note="1.5").to_csv("d.csv", sep=";", index=False)
    options = {"adjust": "age", "exclude": "note", "error_sd": 0.4} | QUICK
    assert_same(analyse("d.csv", "y", **options), analyse(data.round(2), "y", **options))
    text.assign(note="", **{column: data[column].map("{:.3f}".format)}).to_csv(
        "d.csv", sep=";", index=False
    )
    with pytest.raises(ValueError, match=f"'{data[column][0]:.3f}' in row 1; it could have dec"):
        analyse("d.csv", "y", **options)


def test_a_variable_that_chooses_rows_is_still_tested():
    result = analyse(WIDE.assign(M1=RAW.M1.round()), "y", exclude="race", where="M1>50", **POOLED)
    assert result.table.variable.tolist() == NAMES and result.rows == (RAW.M1[:60] > 50.5).sum()


def test_a_numeric_code_is_a_category_when_declared_and_doubted_otherwise():
    data, options = pd.concat([PEOPLE, LOGS[:60]], axis=1), {"columns": "M*", "error_sd": 0.4}
    data["batch"] = ["First", "Aa", "AA"] * 19 + ["FIRST ", "Aa", "AA"]
    result = analyse(data, "y", adjust="race,batch", categorical="race", **options, **QUICK)
    dummies = pd.get_dummies(PEOPLE.race).iloc[:, :-1].join(BATCHES)
    assert_same(result, select(**PLAIN | {"covariates": dummies}, error_sd=0.4))
    assert "`categorical`" in analyse(data, "y", adjust="race", **options, **QUICK).warnings[0]


def test_unmatched_ids_are_named():
    data = RAW.set_axis(SHEET.id).drop("003")
    result = analyse(data, "y", samples=SHEET[SHEET.id != "007"], **POOLED)
    assert result.rows == 58 and "sheet lacks: '007'" in result.warnings[0]
    assert any("of the sample sheet: '003'" in fact for fact in result.facts)


@pytest.mark.parametrize(
    ("table", "options", "stated"),
    [
        ({"label": "x", "variable": NAMES, "sd": SD, "n": 9}, {}, {"error_sd": SD}),
        ({"Name": NAMES, "Variance": SD**2}, {}, {"error_sd": SD}),
        ({"variable": NAMES} | dict(zip(NAMES, np.diag(SD**2), strict=True)), {}, {"error_sd": SD}),
        ({"Name": NAMES, "QC_RSD": 100 * SD}, {}, {"error_cov": np.log1p(SD**2)}),
        ({"Name": NAMES, "SD (%)": 100 * SD}, {}, {"error_cov": np.log1p(SD**2)}),
        ({"Name": NAMES, "CV (%)": 100 * SD}, {}, {"error_cov": np.log1p(SD**2)}),
        (
            {"Name": NAMES, "sd": 9, "cv": SD},
            {"error_column": "cv"},
            {"error_cov": np.log1p(SD**2)},
        ),
    ],
)
def test_error_files_match_by_name_whatever_else_they_hold(cli, table, options, stated):
    pd.DataFrame(table)[::-1].to_csv("e.csv", index=False)
    options |= {"columns": "M*", "transform": "log", "adjust": "batch"}
    assert_same(
        analyse(WIDE[:60], "y", error_file="e.csv", **options, **QUICK), select(**PLAIN, **stated)
    )


IDS = RAW.set_axis(SHEET.id)
RENAMED = {
    "data": RAW.reset_index(names="no"),
    "samples": SHEET.assign(code=range(72), order=RNG.permutation(72)),
}
NUMBERED = {"data": WIDE[["id", *NAMES]].assign(no=range(72)), "exclude": "no,id"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"columns": "N*"}, "no column 'N\\*'"),
        ({"adjust": "Bach"}, "did you mean 'batch'"),
        ({"adjust": "y"}, "both `response` and `adjust`"),
        ({"qc": "type=QC"}, "no row has 'QC'; the values are 'sample', 'pool'"),
        ({"where": "race"}, "a condition such as"),
        ({"where": "batch>2"}, "column of numbers"),
        ({"error_sd": 0.4}, "exactly one"),
        (
            {"data": WIDE.assign(M2=RAW.M2.mask(RAW.index == 4, 0))},
            r"'M2' .* 0 in row 5 \(004\)|row 5, which log",
        ),
        ({"data": WIDE.assign(M2=RAW.M2.mask(RAW.index == 65, -1))}, "'M2' of the repeats has -1"),
        ({"data": WIDE.assign(M3=["low", *RAW.M3[1:]])}, "'M3' .* non-numeric value, 'low'"),
        ({"data": WIDE.assign(M3=["1,234", *RAW.M3[1:]])}, "decimals or thousands"),
        ({"data": WIDE.assign(M7=WIDE.index)}, "'M7' counts the rows"),
        ({"data": WIDE.assign(race=["4l", *WIDE.race[1:]]), "adjust": "race"}, "value, '4l'"),
        ({"data": pd.concat([WIDE, RAW.agg(["sum"])], ignore_index=True)}, "row 73 .* totals"),
        ({"data": pd.concat([RAW.agg(["mean"]), WIDE], ignore_index=True)}, "row 1 .* means"),
        ({"data": IDS.T, "samples": SHEET}, "most ids do not match.*`transpose`"),
        ({"data": IDS, "samples": pd.concat([SHEET, SHEET[:1]])}, "several rows for '000'"),
        (NUMBERED | {"samples": SHEET.assign(no=range(72, 0, -1))}, "pair the rows differently"),
        (RENAMED, "plainly holds the ids.*patient=code"),
        (
            RENAMED | {"data": RENAMED["data"].rename(columns={"no": ""}), "id": "code"},
            "row numbers",
        ),
        ({"data": WIDE.assign(race=["90+", *WIDE.race[1:]]), "where": "race>1"}, "compare '90"),
        ({"data": IDS.assign(y=1), "samples": SHEET}, "'y' differs between"),
        ({"qc": None, "error_file": pd.DataFrame({"v": NAMES, "total_sd": 1})}, "nothing says"),
        ({"qc": None, "error_file": pd.DataFrame({"v": NAMES, "cv %": 0.1})}, "all below 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_slip_names_its_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        analyse(**{"data": WIDE, "response": "y", "columns": "M*"} | POOLED | changes)


def test_ids_of_different_names_are_joined_when_both_are_named():
    result = analyse(response="y", **RENAMED, id="no=code", **POOLED)
    assert_same(result, EXPECTED)
    assert "joined by 'no' = 'code'" in result.facts[0]


def test_a_title_in_the_repeats_is_passed_over_and_no_option_of_the_data_is_offered(cli, write):
    options = {"columns": "M*", "transform": "log", "adjust": "batch", "repeats": "r.csv"} | QUICK
    write("r.csv", "Pooled repeats\n" + WIDE[60:].to_csv(index=False))
    assert_same(analyse(WIDE[:60], "y", **options), EXPECTED)
    write("r.csv", ",".join("abcdefghijk") + "\n" + WIDE[60:].to_csv(index=False))
    with pytest.raises(ValueError, match="remove any lines above the header") as refusal:
        analyse(WIDE[:60], "y", **options)
    assert "skip_rows" not in str(refusal.value)


def test_a_table_of_numbers_alone_may_have_holes():
    Z = LOGS[:60].mask(np.eye(60, 6) == 1)
    data = pd.DataFrame(np.column_stack([Z, RESPONSE]), columns=[*NAMES, "y"])
    assert_same(
        analyse(data, "y", error_sd=0.4, **QUICK), select(Z, RESPONSE, error_sd=0.4, **QUICK)
    )


def test_zeros_are_below_a_limit_when_that_is_said():
    Z = RAW[:60].mask(RAW[:60] < RAW[:60].quantile(0.1))
    options = {"cv": "40%", "transform": "log", "missing": "censored"}
    assert_same(select(Z.fillna(0), RESPONSE, **options), select(Z, RESPONSE, **options))
