import numpy as np
import pytest

from tf_agents_lite.reports.analysis.claims import judge_claim
from tf_agents_lite.reports.inputs.measures import Measure
from tf_agents_lite.reports.inputs.paper_tables import Claim
from tf_agents_lite.reports.scores.results import Result
from tf_agents_lite.reports.scores.runs import Run

SCORES = {
    "top": [30, 31, 32],
    "mid": [20, 21, 22],
    "near": [20.5, 21.5, 22.5],
    "low": [10, 11, 12],
    "wide": [0, 25, 50],
    "alone": [99],
}


def result(name, scores, **flags):
    runs = [Run(seed, True, scores={"x": score}) for seed, score in enumerate(scores)]
    return Result(name, {"num_env_steps": "10"} | flags, runs)


def judged(ranking, results=None, within=None, lower_is_better=False):
    claim = Claim(text="", measure="x", ranking=ranking, within=within)
    results = results or [result(*item) for item in SCORES.items()]
    return judge_claim(claim, Measure(key="x", lower_is_better=lower_is_better), results)


@pytest.mark.parametrize(
    ("ranking", "options", "word"),
    [
        (["top", "mid"], {}, "holds"),
        (["mid", "top"], {}, "fails"),
        (["mid", "top"], {"lower_is_better": True}, "holds"),
        (["near", "mid"], {}, "too few seeds"),
        (["wide", "low"], {}, "too few seeds"),
        (["alone", "low"], {}, "too few seeds"),
        (["top", "absent"], {}, "not run"),
        (["low", 0], {}, "holds"),
        (["low", 15], {}, "fails"),
        ([15, "low"], {}, "holds"),
        (["top", "mid", "low"], {}, "holds"),
        (["top", "near", "mid", "low"], {}, "too few seeds"),
        (["mid", "top", "absent"], {}, "fails"),
        (["top", "mid", "absent"], {}, "not run"),
        (["mid", "near"], {"within": 3}, "holds"),
        (["mid", "top"], {"within": 3}, "fails"),
        (["mid", "wide"], {"within": 5}, "too few seeds"),
    ],
)
def test_verdict(ranking, options, word):
    assert judged(ranking, **options).word == word


def test_a_sure_tie_is_no_win():
    assert judged(["a", "b"], [result(name, [500] * 3) for name in "ab"]).word == "fails"


def test_equal_entries_seldom_earn_a_claim():
    samples = np.random.default_rng(0).normal(size=(400, 2, 3)).tolist()
    words = [judged(["a", "b"], [result("a", a), result("b", b)]).word for a, b in samples]
    assert 0 < words.count("holds") <= 0.04 * len(words)


def test_a_pairing_is_compared_seed_by_seed():
    ours, theirs = [11, 21.1, 30.9], [10, 20, 30]
    assert judged(["a", "b"], [result("a", ours), result("b", theirs)]).word == "too few seeds"
    paired = judged(["a", "b"], [result("a", ours, sides="x=b"), result("b", theirs)])
    assert paired.steps[0].difference == pytest.approx((1, 0.752, 1.248), abs=1e-3)


def test_unlike_runs_are_named():
    a, b = result("a", SCORES["top"]), result("b", SCORES["low"], num_env_steps="5")
    assert judged(["a", "b"], [a, b]).steps[0].reason == "unequal budgets"
    assert judged(["a", "b"], [a, b, result("b", SCORES["mid"])]).word == "not comparable"


def test_scores_at_one_step_have_equal_budgets():
    key = "x at 5"
    a, b = result("a", SCORES["top"]), result("b", SCORES["low"], num_env_steps="5")
    for run in [*a.runs, *b.runs]:
        run.scores[key] = run.scores["x"]
    claim = Claim(text="", measure=key, ranking=["a", "b"])
    (step,) = judge_claim(claim, Measure(key=key), [a, b]).steps
    assert (step.word, step.reason) == ("holds", "")


def test_runs_that_never_trained_settle_no_claim():
    untrained = result("top", SCORES["top"])
    untrained.runs[0].train_steps = 0
    assert judged(["top", 0], [untrained]).word == "not comparable"
