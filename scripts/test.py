"""The tests, in a virtual environment that is made on first use. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys

from bootstrap import ROOT, ensure

python = ensure("dev,r" if shutil.which("R") else "dev")  # rpy2 cannot be built without R
command = [python, "-m", "pytest", "-q", "-rsfE", "-n", "auto", "--maxprocesses=4"]
command += ["--dist=worksteal", *sys.argv[1:]]
# The tests start hundreds of workers, each of which would otherwise compile the package.
changes = {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
sys.exit(subprocess.call(command, cwd=ROOT, env=os.environ | changes))
