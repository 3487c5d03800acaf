"""What a score is: a key of the final evaluation, or a part of a logged series."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pydantic

from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.toml_files import Table

_LOWER_IS_BETTER = {"nash_conv"}
_MINUS = " - "  # As in q_estimate - bootstrapped_return.
_WINDOW = re.compile(r"(.+)@([1-9]\d*)")
_AT_STEP = re.compile(r"(.+) at ([1-9]\d*)")


class Measure(Table):
    key: str  # Such as return_sum, return_by_agent/leader or train/return_sum@1000.
    label: str
    lower_is_better: bool = False
    threshold: float | None = None  # A seed that reaches it counts as good.

    @pydantic.model_validator(mode="before")
    @classmethod
    def _fill_in_from_key(cls, given: Any) -> Any:
        given = given if isinstance(given, dict) else {"key": given}
        if not isinstance(given.get("key"), str):
            return given
        terms = [term.removeprefix("eval/") for term in given["key"].split(_MINUS)]
        key = _MINUS.join(terms)
        if terms[1:] and (terms[2:] or any(term.startswith("train/") for term in terms)):
            raise ValueError(
                "A measure that is a difference must subtract two keys of the final evaluation, "
                f"unlike {key}."
            )
        window = window_of(key)
        if window is None and key.startswith("train/") and not step_of(key):
            raise ValueError(
                f"The measure {key} needs the number of last episodes to average, as in "
                f"{key.partition('@')[0]}@100."
            )
        label = f"{window[0]}, last {window[1]:,} episodes" if window else key
        label = f"{at[0]} at step {at[1]:,}" if (at := step_of(key)) else label
        return {"label": label, "lower_is_better": key in _LOWER_IS_BETTER} | given | {"key": key}

    @property
    def sign(self) -> int:
        """The factor that makes higher mean better."""
        return -1 if self.lower_is_better else 1

    def count_good(self, scores: Sequence[float]) -> int:
        assert self.threshold is not None
        return sum(self.sign * score >= self.sign * self.threshold for score in scores)


def plain_measure(key: str) -> Measure:
    try:
        return Measure.model_validate(key)
    except pydantic.ValidationError as error:
        raise UserError(error.errors()[0]["ctx"]["error"]) from None


def window_of(key: str) -> tuple[str, int] | None:
    """The series and the number of episodes in a key such as train/return_sum@1000."""
    match = _WINDOW.fullmatch(key)
    return (match[1], int(match[2])) if match else None


def step_of(key: str) -> tuple[str, int] | None:
    """The measure and the environment step in a key such as `return_mean at 300000`."""
    match = _AT_STEP.fullmatch(key)
    return (match[1], int(match[2])) if match else None


def series_of(key: str) -> str:
    """The series of metrics.jsonl that follows a measure through training."""
    key = at[0] if (at := step_of(key)) else key
    if window := window_of(key):
        return window[0]
    terms = key.split(_MINUS)
    return _MINUS.join(x if x.startswith(("train/", "eval/")) else f"eval/{x}" for x in terms)


def value_of(key: str, values: Mapping[str, Any]) -> Any:
    """The value under a key, or the difference that the key asks for. None if it is not there."""
    if key in values or _MINUS not in key:
        return values.get(key)
    first, second = map(values.get, key.split(_MINUS, 1))
    if isinstance(first, int | float) and isinstance(second, int | float):
        return first - second
    return None


DEFAULT_MEASURES = (plain_measure("return_mean"),)
