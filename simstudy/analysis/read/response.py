"""The response, with any event or offset: which rows have one, and what kind of outcome it is."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.analysis.checks.suspects import check_codes, check_outliers, check_zeros, is_constant
from simstudy.analysis.frames import aligned, numbers
from simstudy.analysis.given import Given
from simstudy.analysis.read.missing import BELOW_LIMIT, NO_LABEL, UNKNOWN, spelled
from simstudy.analysis.read.subjects import Subjects
from simstudy.arrays import Array
from simstudy.model.outcomes import Outcome, kind_named, outcome_of
from simstudy.tables.numerals import are_numbers, tidied
from simstudy.tables.table import as_word, folded, label
from simstudy.wording import counted, listing

RESPONSE = "the response"
AS_AMOUNTS = object()  # in place of a case, for a regressor that must take two values as amounts
FEW_VALUES = (3, 4)  # as likely two classes and a code for "unknown" as a quantity
MOST_OFFERED = 5  # values, in a message
# Labels that mean "not a case", whatever their place in the alphabet.
CONTROLS = (
    "control",
    "controls",
    "ctrl",
    "ctl",
    "hc",
    "healthy",
    "normal",
    "well",
    "none",
    "-",
    "no",
    "n",
    "false",
    "negative",
    "alive",
    "absent",
    "censored",
    "living",
    "never",
    "unexposed",
)
# A column so named may mark the times that had no event, unless its own words say which those are.
NO_EVENT_NAME = r"cens|cnsr|surviv|alive|living|free|^(no|non|not|without)([ _.-]|event)"
NO_EVENT_WORDS = {"alive", "living", "censored"}


@dataclass(frozen=True)
class Response:
    parts: pd.DataFrame  # the columns response and, if given, event and offset
    name: Hashable
    event_name: Hashable
    kind: type[Outcome] | None  # if it was stated
    case: Any
    zeros: str | None
    condition: str  # that the events were read by, if any
    varying: Sequence[str] = ()  # the subjects whose response is a mean of different values

    @classmethod
    def of(cls, given: Given, rows: int, guide: Any) -> Self:
        frames = {"response": aligned(given.y, "y", rows, guide)}
        for role, values in (("event", given.event), ("offset", given.offset)):
            if values is not None:
                frames[role] = aligned(values, role, rows, guide).set_axis(frames["response"].index)
        parts = {}
        for role, frame in frames.items():
            if frame.shape[1] != 1:
                raise ValueError(f"the {role} must be one column, not {frame.shape[1]}")
            parts[role] = frame.iloc[:, 0].mask(~answered(frame.iloc[:, 0]))
        kind = None if given.outcome is None else kind_named(given.outcome)
        name, event = frames["response"].columns[0], getattr(given.event, "name", None) or "event"
        # A comparison, such as alive == 0, keeps its column's name.
        if "event" in frames and frames["event"].dtypes.iloc[0].kind != "b":
            check_event_name(parts["event"], event)
        return cls(
            pd.DataFrame(parts), name, event, kind, given.case, given.zeros, given.event_condition
        )

    @property
    def _is_stated(self) -> bool:
        return self.kind is not None or self.parts.shape[1] > 1

    def checked(self) -> Self:
        """With each label spelled in one way. Values that do not tell their kind are refused."""
        parts = pd.DataFrame({role: trimmed(column) for role, column in self.parts.items()})
        counts = parts.response.value_counts().loc[lambda counts: counts > 0]
        stated = self.kind.name if self.kind else None
        if stated == "continuous" and len(counts) == 2 and self.case is not AS_AMOUNTS:
            raise ValueError("the response has only two values, so its `outcome` is binary")
        is_unsaid = not self._is_stated and parts.response.dtype.kind in "fiu"
        if len(counts) in FEW_VALUES and (is_unsaid or stated == "binary"):
            name = self.name if isinstance(self.name, str) else "y"
            values = ", ".join(map(label, sorted(counts.index, key=str)))
            raise ValueError(
                f"the response has only the values {values}. If they are two classes and a code "
                f"for unknown, blank the code, or leave its rows out as `where` '{name}!=CODE' "
                "does. If they are amounts, set `outcome` to continuous or count"
            )
        return replace(self, parts=parts)

    def by_subject(self, subjects: Subjects) -> Self:
        """Only a continuous response is averaged."""
        may_average = not self._is_stated or (self.kind is not None and self.kind.is_linear)
        found = {role: subjects.responses(part, may_average) for role, part in self.parts.items()}
        parts = pd.DataFrame({role: values for role, (values, _) in found.items()})
        return replace(self, parts=parts, varying=found["response"][1])

    def outcome(self) -> tuple[Outcome, list[str], list[str]]:
        """With what was assumed, and any warnings."""
        column, facts = self.parts.response.rename(self.name), []
        if self.varying:
            facts.append(f"The response is averaged for {counted(len(self.varying), 'subject')}.")
        if self.case is not AS_AMOUNTS and (
            not self._is_stated
            or (self.kind and self.kind.name == "binary")
            or self.case is not None
        ):
            column, said = as_cases(column, self.case)
            facts += said
        frame = column.to_frame()
        values = numbers(frame, RESPONSE)
        check_codes(values, frame, RESPONSE)
        if is_constant(values)[0] and "event" not in self.parts:
            raise ValueError(f"{RESPONSE} is constant")
        event = None
        if "event" in self.parts:
            event = _events(self.parts.event, self.event_name)
            marks = (f"{self.event_name}={label(v)}" for v in self.parts.event[event > 0])
            facts.append(
                f"Events are {self.condition or next(marks, 'none')}; all other times are censored."
            )
        offset = _offsets(self.parts[["offset"]]) if "offset" in self.parts else None
        outcome = outcome_of(values[:, 0], self.kind, event, offset)
        if (outcome.events or 0) < outcome.fewest_events:
            raise ValueError(
                f"too few events: {outcome.events}, where {outcome.fewest_events} are needed"
            )
        if outcome.ratio:
            facts.append(f"Estimates are log {outcome.ratio}s for a unit of the true value.")
        if not outcome.is_linear:  # whose model expects zeros, and a long tail
            return outcome, facts, []
        check_zeros(values, frame, RESPONSE, self.zeros)
        return outcome, facts, check_outliers(values, frame, RESPONSE)


def _events(column: pd.Series, name: Hashable) -> Array:
    """0 and 1, or two words of which one plainly means no event."""
    values = list(column.drop_duplicates())
    if set(values) <= {0, 1}:
        return column.to_numpy(float)
    none = [value for value in values if str(value).lower() in CONTROLS]
    if len(none) == 1 and len(values) <= 2:
        return (column != none[0]).to_numpy(float)
    raise ValueError(
        f"`event` has the values {listing(sorted(values, key=str))}, and must be 1 for an event "
        f"and 0 for a censored time; {_say_which(column, name)}"
    )


def check_event_name(column: pd.Series, name: Hashable) -> None:
    """Refuse a column such as `censored` or `alive`, which files code either way."""
    if re.search(NO_EVENT_NAME, folded(name)):
        column = trimmed(column[answered(column)])
        if NO_EVENT_WORDS.isdisjoint(map(folded, column.unique())):
            raise ValueError(
                f"in a column named {name!r}, a yes or 1 might mean an event or a censored time; "
                + _say_which(column, name)
            )


def _say_which(column: pd.Series, name: Hashable) -> str:
    """With each value, since an example would be taken for advice."""
    choices = [f"'{name}={value}'" for value in sorted(map(label, column.unique()))]
    return (
        f"say which are events, as in `event` {' or '.join(choices[:MOST_OFFERED])} (from arrays, "
        "give True and False)"
    )


def _offsets(frame: pd.DataFrame) -> Array:
    values = numbers(frame, "offset")
    check_codes(values, frame, "offset")
    return values[:, 0]


def answered(column: pd.Series) -> Array:
    """Among labels, such words as `none`, `ND` and `-` are answers too."""
    has_numbers = are_numbers(column).any()
    cells = column.to_frame()
    if has_numbers and spelled(cells, BELOW_LIMIT).any():
        raise ValueError(
            "the response has values below a detection limit; leaving them out would bias it"
        )
    return np.asarray(column.notna() & ~spelled(cells, UNKNOWN if has_numbers else NO_LABEL)[:, 0])


def trimmed(column: pd.Series) -> pd.Series:
    """As numbers if it can be, and otherwise with each label spelled in one way."""
    if column.dtype.kind != "O" or column.dtype == "category":
        return column
    labels = column.map(lambda value: tidied(value) if isinstance(value, str) else value)
    parsed = pd.to_numeric(labels, errors="coerce")
    if parsed.notna().all():
        return parsed
    words = labels.map(lambda value: as_word(value) if isinstance(value, str) else value)
    return labels.groupby(pd.factorize(words)[0]).transform("first")


def as_cases(column: pd.Series, case: Any) -> tuple[pd.Series, list[str]]:
    """1 for a case and 0 otherwise, with a sentence to say so. Any other response is unchanged."""
    if len(labels := in_order(column)) != 2:
        if case is not None:
            raise ValueError(f"`case` names one of two values, and the response has {len(labels)}")
        if len(labels) == 1:
            raise ValueError(f"the response is constant: every row has {listing(labels)}")
        if not are_numbers(pd.Series(labels)).any():
            raise ValueError(
                f"the response has {len(labels)} labels, {listing(labels)}; it must be numbers, or "
                "two labels: choose the rows of two, as `where` does"
            )
        return column, []
    labels = [int(v) if isinstance(v, float) and v.is_integer() else v for v in labels]
    if case is None:
        case = usual_case(labels)
    if not (matches := [value for value in labels if _same(value, case)]):
        raise ValueError(f"case must be one of {listing(labels)}, not {case!r}")
    is_case, other = np.array(column == matches[0]), labels[labels[0] == matches[0]]
    said = (
        f"The case is {listing(matches)} ({is_case.sum():,} subjects), against {listing([other])} "
        f"({(~is_case).sum():,}); `case` chooses."
    )
    return pd.Series(is_case.astype(float), column.index, name=column.name), [said]


def in_order(column: pd.Series) -> list[Any]:
    is_text = column.dtype.kind == "O" and column.dtype != "category"
    return list(column.drop_duplicates().sort_values(key=_texts if is_text else None))


def usual_case(labels: list[Any]) -> Any:
    """The later of two, unless it reads as a control."""
    return labels[str(labels[1]).lower() not in CONTROLS]


def _texts(labels: pd.Series) -> pd.Series:
    return labels.astype(str).str.lower()


def _same(value: Any, case: Any) -> bool:
    """A command line gives text, whatever the column holds."""
    return bool(value == case or as_word(str(value)) == as_word(str(case)) or f"{value}.0" == case)
