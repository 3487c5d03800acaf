import pytest

from tf_agents_lite.reports.analysis.verdicts import judge
from tf_agents_lite.reports.inputs.measures import Measure
from tf_agents_lite.reports.inputs.published import Figure
from tf_agents_lite.reports.scores.results import Result
from tf_agents_lite.reports.scores.runs import Run


def verdict(scores, lower_is_better=False, **changes):
    flags = {"env": "Hopper-v5", "env_kwargs": "{}", "num_env_steps": "1000"}
    runs = [Run(i, True, 1000, episodes=10, scores={"x": s}) for i, s in enumerate(scores)]
    facts = {"label": "", "source": "", "value": 100, "env": "Hopper-v5", "env_steps": 1000}
    measure = Measure(key="x", lower_is_better=lower_is_better)
    return str(judge(Result("a", flags, runs), Figure(**facts | changes), measure))


@pytest.mark.parametrize(
    ("scores", "changes", "expected"),
    [
        # Three seeds one apart have an interval of 2.5 on each side.
        ([97, 98, 99], {}, "matches"),
        ([91, 92, 93], {}, "worse"),
        ([107, 108, 109], {}, "better"),
        ([107, 108, 109], {"lower_is_better": True}, "worse"),
        ([91, 92, 93], {"lower_is_better": True}, "better"),
        ([92, 93, 94], {"spread": 10}, "matches"),
        ([91, 92, 93], {"spread": 90, "spread_over": "episodes"}, "worse"),
        ([95, 96, 97], {"spread": 10, "tolerance": 1}, "worse"),
        ([-103, -102, -101], {"value": -100}, "matches"),
        ([99, 100, 101], {"env_steps": None}, "matches: its budget is not stated"),
        ([110, 111, 112], {"env_steps": 4000, "goal": True}, "better"),
        ([60, 100, 140], {}, "inconclusive: too few seeds; our mean is within the margin"),
        ([95, 96, 97], {}, "inconclusive: too few seeds; our mean is within the margin"),
        ([93, 94, 95], {}, "inconclusive: too few seeds; our mean is worse"),
        (
            [99, 100, 101],
            {"env": "Hopper-v1", "any_version": True},
            "matches: ours is on Hopper-v5 and theirs on Hopper-v1",
        ),
        ([99, 100, 101], {"measure": "x at 500", "env_steps": 500}, "matches"),
        ([100], {}, "inconclusive: one seed only; our mean is within the margin"),
        ([900], {}, "inconclusive: one seed only; our mean is better"),
    ],
)
def test_comparable(scores, changes, expected):
    assert verdict(scores, **changes) == expected


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"env_steps": 4000}, "shorter budget (1k of 4k steps); our mean reaches theirs"),
        (
            {"env_steps": 4000, "goal": True, "value": 200},
            "shorter budget (1k of 4k steps); our mean falls short of theirs",
        ),
        ({"env_steps": None, "episodes": 50}, "shorter budget (10 of 50 episodes)"),
        ({"env_steps": 500}, "longer budget (1k steps, not 500)"),
        ({"env": "Hopper-v4"}, "another environment version (Hopper-v5, not Hopper-v4)"),
        ({"env": "Ant-v1", "any_version": True}, "another environment (Hopper-v5, not Ant-v1)"),
        (
            {"env": "Hopper-v1", "any_version": True, "env_steps": 4000},
            "shorter budget (1k of 4k steps); our mean reaches theirs; "
            "ours is on Hopper-v5 and theirs on Hopper-v1",
        ),
        ({"env_kwargs": {"g": 1}}, "other environment arguments"),
        ({"not_comparable": "Other rules."}, "Other rules;"),
    ],
)
def test_not_comparable_gives_the_reason(changes, reason):
    assert verdict([110, 120], **changes).startswith(f"not comparable: {reason}")


def test_no_finished_run_is_not_judged():
    assert verdict([]) == "not comparable: no run has finished"
