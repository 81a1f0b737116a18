"""Tab completion, installed as Hydra's is: eval "$(simstudy -sc install=bash)"."""

import itertools
import os
import re
import shlex
import sys
from pathlib import Path

from simstudy.cli.arguments import CFG, COMPLETION, CONFIG_DIR, CONFIG_NAME, SWITCHES, TAKING_VALUES
from simstudy.cli.main import COMMANDS
from simstudy.errors import StudyError, unknown
from simstudy.scenarios.keys import KEYS, SIGNS
from simstudy.scenarios.parts import catalogue
from simstudy.study.config.files import ConfigFiles
from simstudy.study.config.request import GROUPS

ACTIONS = ("install=bash", "uninstall=bash", "query=bash")
NAMING_FILES = {"methods": "method", "baseline": "method", "measures": "measure"}


def split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Ours, and the words that bash adds to a query, which may look like flags."""
    is_query = arguments[:2] == [COMPLETION[0], "query=bash"]
    return (arguments[:2], arguments[2:]) if is_query else (arguments, [])


def answer(action: str, from_shell: list[str]) -> str:
    """`from_shell` is the command's name, the text that bash will replace, and the word before."""
    if action not in ACTIONS:
        raise unknown("completion", action, ACTIONS)
    if action == "install=bash":
        query = shlex.join([sys.executable, "-m", "simstudy", COMPLETION[0], "query=bash"])
        return f"complete -o nospace -o default -C {shlex.quote(query)} simstudy"
    if action == "uninstall=bash":
        return "complete -r simstudy"
    line = os.environ.get("COMP_LINE", "")
    line = line[: int(os.environ.get("COMP_POINT") or len(line))]
    *before, word = _words(line)
    # bash replaces only what follows an = or an opening quote.
    kept = max(len(word) - len(from_shell[1]), 0) if from_shell[1:] else 0
    try:
        found = [text for text in _candidates(before[1:], word) if text.startswith(word)]
    except StudyError:  # a config folder that does not exist
        found = []
    is_open = "[" in word or line.count("'") % 2 or line.count('"') % 2
    ends = ("" if is_open or text.endswith(("=", ".", "[")) else " " for text in found)
    return "\n".join(text[kept:] + end for text, end in zip(found, ends, strict=True))


def _words(line: str) -> list[str]:
    """The last is the one being typed, which may be empty or within an open quote."""
    for end in ("", "'", '"'):
        try:
            *before, word = shlex.split(f"{line}\0{end}")
        except ValueError:
            continue
        return [*before, word[:-1]]
    return [""]


def _candidates(before: list[str], word: str) -> list[str]:
    """With none, bash offers the names of files."""
    previous = before[-1] if before else ""
    if previous in CONFIG_DIR or (before and before[0] in COMMANDS):
        return []
    pairs = itertools.pairwise(part for text in before for part in text.split("=", 1))
    folders = [Path(value).expanduser() for flag, value in pairs if flag in CONFIG_DIR]
    files = ConfigFiles(*folders[-1:])
    if previous in CONFIG_NAME:
        own = ConfigFiles(folders[-1] if folders else Path()).primaries().values()
        return [*(path.stem for path in own), *files.files("study")]
    if previous in COMPLETION:
        return list(ACTIONS[:2])
    if previous in CFG and "job".startswith(word):
        return ["job"]
    if word.startswith("-"):
        return [name for names in (*SWITCHES, *TAKING_VALUES) for name in names]
    if typed := re.fullmatch(r"(\+*([^=]+)=(?:.*[\[,])?).*", word):
        return [typed[1] + value for value in _values(typed[2], files)]
    plus = word[: len(word) - len(word.lstrip("+"))]
    keys = [f"{key}=" for key in (*GROUPS, *files.defaults())]
    keys += [f"scenario.{key}=" for key in KEYS] if "." in word else ["scenario."]
    return [*(plus + key for key in keys), *(() if before else COMMANDS)]


def _values(key: str, files: ConfigFiles) -> list[str]:
    if key in GROUPS or key in NAMING_FILES:
        return list(files.files(NAMING_FILES.get(key, key)))
    if key == "rules":
        from simstudy.stats.thresholds import RULES

        return list(RULES)
    parts = {f"scenario.{slot}": list(names) for slot, names in catalogue().items()}
    return (parts | {"scenario.signs": list(SIGNS), "retry_failed": ["true", "false"]}).get(key, [])
