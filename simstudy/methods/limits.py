"""Checks of a built-in method's settings and of the sizes that it can take."""

from numbers import Real

PROJECTION_MAX_P = 3000
DENSE_MAX_P = 10_000
NODEWISE_MAX_P = 100_000  # for a method that regresses every column on all the others
# For a method's `outcomes`.
CONTINUOUS, ANY = ("continuous",), ("any",)


def check_positive(**settings: float) -> None:
    for name, value in settings.items():
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 < value < float("inf"):
            raise ValueError(f"{name} must be a positive number, not {value!r}")


def check_count(name: str, value: int, most: int) -> None:
    if type(value) is not int or not 1 <= value <= most:
        raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")


def check_choice(name: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(str, choices))}, not {value!r}")


def check_width(method: object, label: str, p: int) -> None:
    limit = getattr(method, "max_p", None)
    if limit is not None and p > limit:
        wider = "and dcocolasso_plus scale" if p <= NODEWISE_MAX_P else "scales"
        raise ValueError(
            f"{label} works on all pairs of columns and takes at most {limit:,} columns, "
            f"not {p:,}; bayes_calibrated {wider} to more"
        )
