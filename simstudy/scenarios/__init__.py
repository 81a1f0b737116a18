"""Covariance, error and signal models, and drawing one data set.

A scenario is assembled from parts: functions whose arguments are filled, by name, from its keys.
"""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
