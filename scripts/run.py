"""`python -m simstudy ARGUMENTS`, in a virtual environment that is made on first use."""

import signal
import subprocess
import sys

from bootstrap import ensure

process = subprocess.Popen([ensure(), "-m", "simstudy", *sys.argv[1:]])
signal.signal(signal.SIGINT, signal.SIG_IGN)  # the child answers Ctrl-C
sys.exit(process.wait())
