"""Judges a claim that one entry beats another."""

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tf_agents_lite.reports.analysis import statistics
from tf_agents_lite.reports.inputs.measures import Measure, step_of
from tf_agents_lite.reports.inputs.paper_tables import Claim
from tf_agents_lite.reports.scores.results import UNTRAINED, Result

Word = Literal["holds", "fails", "too few seeds", "not run", "not comparable"]
# A ranking gets the first of these that any of its steps has.
_PRECEDENCE: tuple[Word, ...] = ("fails", "not comparable", "not run", "too few seeds", "holds")


class Step(NamedTuple):
    """Two neighbours in a ranking."""

    first: str | float
    second: str | float
    word: Word
    reason: str = ""
    difference: statistics.Estimate | None = None  # The first's mean minus the second's.


class Judged(NamedTuple):
    claim: Claim
    measure: Measure
    steps: list[Step]

    @property
    def word(self) -> Word:
        return min((step.word for step in self.steps), key=_PRECEDENCE.index)


def judge_claim(claim: Claim, measure: Measure, results: Sequence[Result]) -> Judged:
    steps = [_step(pair, claim, measure, results) for pair in itertools.pairwise(claim.ranking)]
    return Judged(claim, measure, steps)


def _step(
    pair: tuple[str | float, str | float], claim: Claim, measure: Measure, results: Sequence[Result]
) -> Step:
    found = {
        name: [result for result in results if result.name == name and result.scores(measure.key)]
        for name in pair
        if isinstance(name, str)
    }
    if not all(found.values()):
        return Step(*pair, "not run")
    if any(len(namesakes) > 1 for namesakes in found.values()):
        return Step(*pair, "not comparable", "runs of one name differ")
    if any(namesakes[0].is_untrained for namesakes in found.values()):
        return Step(*pair, "not comparable", f"runs {UNTRAINED}")
    first, second = (found[name][0] if isinstance(name, str) else name for name in pair)
    difference = _difference(first, second, measure.key)
    budgets = {namesakes[0].limits for namesakes in found.values()}
    # Scores taken at one step have had equal training, however long the runs went on.
    unequal = len(budgets) > 1 and not step_of(measure.key)
    word = _word(difference, measure.sign, claim.within)
    return Step(*pair, word, "unequal budgets" * unequal, difference)


def _difference(first: Result | float, second: Result | float, key: str) -> statistics.Estimate:
    if not isinstance(first, Result):
        assert isinstance(second, Result)
        return statistics.mean([first - score for score in second.scores(key)])
    if not isinstance(second, Result):
        return statistics.mean([score - second for score in first.scores(key)])
    if first.is_pairing or second.is_pairing:
        # Cross-play reuses each seed's trained policies, so the samples are not independent.
        ours, theirs = first.scores_by_seed(key), second.scores_by_seed(key)
        if seeds := ours.keys() & theirs.keys():
            return statistics.mean([ours[seed] - theirs[seed] for seed in sorted(seeds)])
    return statistics.difference(first.scores(key), second.scores(key))


def _word(difference: statistics.Estimate, sign: int, within: float | None) -> Word:
    if difference.low is None or difference.high is None:
        return "too few seeds"
    low, high = sorted([sign * difference.low, sign * difference.high])
    if within:
        holds, fails = -within <= low and high <= within, low > within or high < -within
    else:
        holds, fails = low > 0, high <= 0
    return "holds" if holds else "fails" if fails else "too few seeds"
