"""A run's flags, and argument parsing whose errors are one line, like every other."""

import argparse
from typing import NoReturn

from simstudy.errors import StudyError

# They are spelt as Hydra's are. Commas sweep with or without -m, and --cfg always resolves.
CFG = ("-c", "--cfg")
CONFIG_DIR = ("-cd", "--config-dir", "-cp", "--config-path")
CONFIG_NAME = ("-cn", "--config-name")
COMPLETION = ("-sc", "--shell-completion")
SWITCHES = (("-h", "--help"), ("-m", "--multirun"), CFG, ("--resolve",), ("--version",))
TAKING_VALUES = (CONFIG_DIR, CONFIG_NAME, COMPLETION)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise StudyError(f"{message} (see {self.prog} --help)")
