import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simstudy import example_data, select

DATA = example_data().iloc[:80, :12]
Z, CLEAN = DATA.iloc[:, 3:], DATA.to_csv(index=False)
ROLES = ["--response", "y", "--exclude", "id", "--adjust", "age"]


def expected(**error):
    return f"{select(Z, DATA.y, covariates=DATA.age, **error)}\n"


def test_the_example_from_a_file_to_tables_and_figures(cli):
    hint = cli("example", "data.csv").out.splitlines()[-1].split()[3:]
    assert cli(*hint, "--sensitivity", "--out", "r/t.csv").code == 0
    table = pd.read_csv("r/t.csv")
    assert len(table) == 50
    assert set(table.variable[table.selected]) >= {"x05", "x12", "x20", "x33", "x41"}
    assert len(list(Path("r").iterdir())) == 6
    assert "overwrite" in cli(*hint, "--out", "data.csv").err
    assert cli("example", "data.csv").code == 2


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), [], None),
        ("\n" + CLEAN.replace("\ns005", "\n\n,,,,,,,,,,,\ns005"), [], None),
        (CLEAN.replace("\n", ",\n"), [], None),
        (CLEAN.replace(",", ";").replace(".", ","), ["--sep", ";", "--decimal", ","], "--sep"),
        (DATA.to_csv(index=False, decimal=","), ["--decimal", ","], "--decimal"),
        ("My study\n" + CLEAN, ["--skip-rows", "1"], "--skip-rows"),
        ("My study,,,,,,,,,,,\n" + CLEAN, ["--skip-rows", "1"], "--skip-rows"),
        (DATA.to_csv(), ["--exclude", ""], "no name"),
    ],
    ids=range(8),
)
def test_files_as_people_save_them(cli, write, text, flags, cause):
    write("d.csv", text)
    words = ["select", "d.csv", *ROLES, "--error-sd", "0.5"]
    assert cli(*words, *flags).out == expected(error_sd=0.5)
    if cause:
        assert cli(*words).code == 2 and cause in cli(*words).err


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (
            DATA.assign(age=DATA.age.mask(DATA.index == 4)),
            "covariates has a missing value in row 5",
        ),
        (DATA.assign(x03=["low", *DATA.x03[1:]]), "'x03' of d.csv has a non-numeric value, 'low'"),
        (DATA.rename(columns={"x03": "x02"}), "duplicate column names: 'x02'"),
        (DATA.assign(row=DATA.index), "'row' counts the rows"),
        (pd.concat([DATA, DATA.sum(numeric_only=True).to_frame().T]), "totals"),
        (pd.concat([DATA, Z.join(DATA[["y", "age"]]).agg(["mean", "std"])]), "row 81 .* means"),
        (pd.concat([Z.join(DATA[["y", "age"]]).agg(["sum", "mean"]), DATA]), "row 1 .* totals"),
        (DATA[:0], "too few rows"),
    ],
    ids=range(8),
)
def test_bad_files(cli, frame, cause):
    frame.to_csv("d.csv", index=False)
    result = cli("select", "d.csv", *ROLES, "--error-sd", "0.5")
    assert result.code == 2 and re.search(cause, result.err)


def test_errors_from_files_match_by_name(cli):
    DATA.to_csv("d.tsv", sep="\t", index=False)
    sd = pd.Series(np.linspace(0.2, 0.6, 9), Z.columns).rename_axis("variable")[::-1]
    matrix = pd.DataFrame(np.diag(sd**2), sd.index, sd.index)
    for stated in (sd.rename("sd"), (sd**2).rename("variance"), matrix):
        stated.to_csv("e.csv")
        assert cli("select", "d.tsv", *ROLES, "--error-file", "e.csv").out == expected(error_sd=sd)
    repeats = pd.DataFrame(np.random.default_rng(0).normal(0, 0.5, (40, 9)), columns=sd.index)
    ids = ["1", "01"] * 20
    repeats.assign(who=ids).to_csv("r.csv", index=False)
    result = cli("select", "d.tsv", *ROLES, "--repeats", "r.csv", "--repeat-id", "who")
    assert result.out == expected(repeats=repeats, repeat_ids=ids)


def test_names_are_not_formulas_in_a_spreadsheet(cli):
    DATA.rename(columns={"x01": "=1+1", "x02": "-é"}).to_csv("d.csv", index=False)
    cli("select", "d.csv", *ROLES, "--error-sd", "0.5", "--out", "t.csv")
    assert pd.read_csv("t.csv").variable[:3].tolist() == ["'=1+1", "'-é", "x03"]
    cli("select", "d.csv", *ROLES, "--error-sd", "0.5", "--out", "t.xlsx")
    assert "<t>=1+1</t>" in zipfile.Path("t.xlsx", "xl/sharedStrings.xml").read_text("utf-8")
