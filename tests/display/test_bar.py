"""One progress bar, in a terminal and in a log."""

import re

import pytest

from simstudy.display.progress import tracked, working


@pytest.mark.parametrize("terminal", [True, False])
def test_work_with_a_forecast_shows_it_and_leaves_a_last_line(capsys, monkeypatch, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich.console.Console.is_terminal", terminal)
    with working("Fitting", 7, True, lambda: 3725.0) as advance:
        advance()
        advance(4)
    out, err = capsys.readouterr()
    assert re.search(r"Fitting: 5 of 7, \d:\d\d:\d\d elapsed\n$", err) and not out
    assert ("1:02:05 left" in err) == terminal


def test_hidden_work_is_silent(capsys):
    with working("Fitting", 2, False, lambda: 1.0):
        assert list(tracked("ab", 2, "Scaling", False)) == ["a", "b"]
    assert capsys.readouterr() == ("", "")
