"""What a bare `simstudy` prints."""

import textwrap

from simstudy.scenarios.keys import KEYS
from simstudy.study.config.files import ConfigFiles

MARGIN = 22
USAGE = """\
Variable selection with error-prone covariates, and its simulation study.

Examples:
  python -m simstudy +scenario=toeplitz
  python -m simstudy +scenario=block scenario.n=200,400 scenario.error_sd=0.5 \\
      'methods=[dcocolasso,knockoff]' 'alpha=[0.05,0.1]' reps=200 out=my_run
  python -m simstudy +study=paper reps=8
  python -m simstudy +scenario=toeplitz +method.mine._target_=my_file.my_method

Other commands, each with its own --help:
  report DIR     rebuild tables and figures from stored results
  replay DIR     rerun one fit in the foreground
  merge OUT DIR  join the folders of several machines or shares
  bundle DIR ZIP pack a run with its code and data, to rerun elsewhere
  challenge ...  search for the cell in which a method does worst
  select FILE    select variables in your own data
  example FILE   write a data set to try `select` on

Flags:
  -cd, --config-dir DIR    your scenario/, method/, measure/ and study/ files
  -cn, --config-name NAME  start from NAME.yaml, in DIR or here, or from a study
  --cfg job --resolve      print the resolved configuration, and run nothing;
                           --cfg alone does the same
  --version                print the version

Tab completion in bash:
  eval "$(simstudy -sc install=bash)"
"""


def _entry(name: str, text: str) -> str:
    """A long name gets a line of its own, so that the descriptions stay in one column."""
    head, margin = f"  {name} ", " " * MARGIN
    if not text:
        return head.rstrip()
    wrapped = textwrap.fill(text, 80, initial_indent=margin, subsequent_indent=margin)
    return f"{head.rstrip()}\n{wrapped}" if len(head) > MARGIN else head + wrapped[len(head) :]


def help_text(files: ConfigFiles) -> str:
    parts = [USAGE]
    for title, group in (
        ("Scenarios (+scenario=NAME)", "scenario"),
        ("Studies (+study=NAME)", "study"),
        ("Methods (methods=[NAME,...])", "method"),
        ("Further measures (measures=[NAME,...])", "measure"),
    ):
        lines = [_entry(name, text) for name, text in files.descriptions(group).items()]
        parts.append("\n".join([f"{title}:", *lines, ""]))
    for title, names in (
        ("Options (KEY=VALUE)", files.defaults()),
        ("Scenario keys (scenario.KEY=VALUE; commas sweep it)", KEYS),
    ):
        listed = textwrap.fill(", ".join(names), 80, initial_indent="  ", subsequent_indent="  ")
        parts.append(f"{title}:\n{listed}\n")
    return "\n".join(parts)
