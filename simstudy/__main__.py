import os
import sys

# `python -m` puts the working folder first, where a user's signal.py would shadow Python's own.
if sys.path[0] == os.getcwd():  # noqa: PTH109
    del sys.path[0]

from simstudy.cli.main import main

raise SystemExit(main())
