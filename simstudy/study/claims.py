"""The paper's claims and the published tables that a scenario can ask the report to examine."""

from typing import Any

from simstudy.study.overrides import as_list
from simstudy.study.problems import StudyError, unknown

CLAIMS = ("normality", "ranking", "consistency", "control", "comparison")


def check_claims(entry: dict[str, Any]) -> list[str]:
    claims = as_list(entry.get("claims", []))
    for claim in claims:
        if claim not in CLAIMS:
            raise unknown("claim", claim, CLAIMS)
    published = entry.get("published")
    if published is not None and not (
        isinstance(published, dict) and {"source", "method", "rows"} <= published.keys()
    ):
        raise StudyError("`published` needs a source, a method and rows")
    return claims
