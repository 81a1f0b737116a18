"""Argument parsing whose errors are one line, like every other."""

import argparse
from typing import NoReturn

from simstudy.errors import StudyError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise StudyError(f"{message} (see {self.prog} --help)")
