"""Judges a result against a published figure."""

import json
from typing import Literal, NamedTuple

from tf_agents_lite.reports.analysis import statistics
from tf_agents_lite.reports.analysis.formatting import short
from tf_agents_lite.reports.analysis.tasks import env_family
from tf_agents_lite.reports.inputs.measures import Measure, step_of
from tf_agents_lite.reports.inputs.published import Figure
from tf_agents_lite.reports.scores.results import Result

# The shares of a published budget between which ours counts as the same.
SHORTEST, LONGEST = 0.98, 1.1
_LEANINGS = {
    "matches": "our mean is within the margin",
    "better": "our mean is better",
    "worse": "our mean is worse",
}


class Verdict(NamedTuple):
    word: Literal["matches", "better", "worse", "inconclusive", "not comparable"]
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.word}: {self.reason}" if self.reason else self.word


class Budget(NamedTuple):
    ours: int
    theirs: int
    unit: str

    @property
    def share(self) -> float:
        return self.ours / self.theirs

    def __str__(self) -> str:
        return f"{short(self.ours)} of {short(self.theirs)} {self.unit}"


def budget_against(result: Result, figure: Figure) -> Budget | None:
    if figure.env_steps:
        at = step_of(figure.measure or "")
        return Budget(at[1] if at else result.env_steps, figure.env_steps, "steps")
    if figure.episodes and result.episodes is not None:
        return Budget(result.episodes, figure.episodes, "episodes")
    return None


def judge(result: Result, figure: Figure, measure: Measure) -> Verdict:
    scores = result.scores(measure.key)
    if not scores:
        lack = f"the runs have no {measure.key}" if result.finished else "no run has finished"
        return Verdict("not comparable", lack)
    # Signed, so that higher is better.
    value, low, high = statistics.mean([measure.sign * score for score in scores])
    published = measure.sign * figure.value
    reached = value >= published
    versions = [f"ours is on {result.env} and theirs on {figure.env}"]
    caveats = versions if _judged_across_versions(result, figure) else []
    if obstacles := _obstacles(result, figure, reached):
        outcome = f"our mean {'reaches' if reached else 'falls short of'} theirs"
        return Verdict("not comparable", "; ".join([*obstacles, outcome, *caveats]))
    if budget_against(result, figure) is None:
        caveats.insert(0, "its budget is not stated")
    place = _place(value, published, figure)
    # Both ends must agree, so a wide interval earns no verdict.
    if all(end is not None and _place(end, published, figure) == place for end in (low, high)):
        return Verdict(place, "; ".join(caveats))
    lack = "one seed only" if low is None else "too few seeds"
    return Verdict("inconclusive", "; ".join([lack, _LEANINGS[place], *caveats]))


def _place(score: float, published: float, figure: Figure) -> Literal["matches", "better", "worse"]:
    if abs(score - published) <= figure.margin:
        return "matches"
    return "better" if score > published else "worse"


def _judged_across_versions(result: Result, figure: Figure) -> bool:
    if figure.env in (None, result.env):
        return False
    return figure.any_version and env_family(str(figure.env)) == env_family(result.env)


def _obstacles(result: Result, figure: Figure, reached: bool) -> list[str]:
    obstacles = [figure.not_comparable.rstrip(".")] if figure.not_comparable else []
    if figure.env not in (None, result.env):
        if not _judged_across_versions(result, figure):
            same = env_family(str(figure.env)) == env_family(result.env)
            other = f"another environment{' version' * same}"
            obstacles.append(f"{other} ({result.env}, not {figure.env})")
    elif figure.env_kwargs not in (None, json.loads(result.flags["env_kwargs"])):
        obstacles.append("other environment arguments")
    if budget := budget_against(result, figure):
        if budget.share < SHORTEST and not (figure.goal and reached):
            obstacles.append(f"shorter budget ({budget})")
        elif budget.share > LONGEST:
            ours, theirs = short(budget.ours), short(budget.theirs)
            obstacles.append(f"longer budget ({ours} {budget.unit}, not {theirs})")
    return obstacles
