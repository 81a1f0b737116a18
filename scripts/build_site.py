"""Build the manual into site/, strictly: a broken link fails. Arguments go to `mkdocs build`."""

import os
import subprocess
import sys

from bootstrap import ROOT, ensure

command = [ensure("docs"), "-m", "mkdocs", "build", "--strict", *sys.argv[1:]]
# The theme warns of MkDocs 2, which pyproject.toml rules out.
sys.exit(subprocess.call(command, cwd=ROOT, env=os.environ | {"NO_MKDOCS_2_WARNING": "1"}))
