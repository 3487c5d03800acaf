"""Numbers and facts as people read them. Each function is also a filter of the templates."""

from collections.abc import Callable, Iterable, Sequence

from tf_agents_lite.reports.analysis import statistics
from tf_agents_lite.reports.inputs.measures import Measure, step_of, window_of
from tf_agents_lite.reports.inputs.published import Citation, Figure
from tf_agents_lite.reports.scores.runs import Run

_WORDS = {
    "return_mean": "mean return",
    "return_std": "standard deviation of the return",
    "return_sum": "return summed over agents",
    "return_best_agent": "return of the best agent",
    "return_by_agent": "return",
    "nash_conv": "NashConv",
    "q_estimate": "estimated Q",
    "at_stackelberg": "share of play at the Stackelberg equilibrium",
    "is_success": "success rate",
    "memory_mb": "memory in MB",
}


def number(value: float | None) -> str:
    """Four significant digits, and every digit of a large number."""
    if value is None:
        return ""
    return f"{value:.0f}" if 1_000 <= abs(value) < 1e9 else f"{value + 0.0:.4g}"


def short(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6_000 else f"{seconds / 3_600:.1f} h"


def with_interval(estimate: statistics.Estimate, shown: Callable[[float], str] = number) -> str:
    value, low, high = estimate
    if low is None or high is None:
        return shown(value)
    return f"{shown(value)} [{shown(low)}, {shown(high)}]"


def in_words(key: str) -> str:
    """A measure or a series as a caption would name it: `eval/return_mean` is "Mean return"."""
    if window := window_of(key):
        return f"{in_words(window[0])}, last {window[1]:,} episodes"
    if at := step_of(key):
        return f"{in_words(at[0])} at step {at[1]:,}"
    terms = []
    for term in key.split(" - "):
        name, *whose = term.removeprefix("eval/").removeprefix("train/").split("/")
        words = ", ".join(part.replace("_", " ") for part in (_WORDS.get(name, name), *whose))
        terms.append(words + " in training" * term.startswith("train/"))
    text = " minus ".join(terms)
    return text[:1].upper() + text[1:]


def directed(measure: Measure) -> str:
    return measure.label + " (lower is better)" * measure.lower_is_better


def contender(ranked: str | float) -> str:
    return ranked if isinstance(ranked, str) else number(ranked)


def distinct(items: Iterable[object]) -> str:
    return ", ".join(dict.fromkeys(map(str, items)))


def place_in(item: str, items: list[str]) -> int:
    return items.index(item) + 1


def good_seeds(scores: Sequence[float], measure: Measure) -> str:
    if not scores or measure.threshold is None:
        return ""
    good = measure.count_good(scores)
    _, low, high = statistics.share(good, len(scores))
    bound = f"{'≤' if measure.lower_is_better else '≥'} {number(measure.threshold)}"
    return f"{good} of {len(scores)} {bound} [{low:.0%}, {high:.0%}]"


def with_spread(figure: Figure) -> str:
    return " ± ".join(number(x) for x in (figure.value, figure.spread) if x is not None)


def credit(figure: Figure) -> str:
    budget, unit = (figure.episodes, "episodes") if figure.episodes else (figure.env_steps, "steps")
    facts = [
        figure.env,
        budget and f"{'goal within ' * figure.goal}{short(budget)} {unit}",
        figure.spread is not None and f"± over {figure.spread_over}",
    ]
    return f"{figure.label} ({distinct(filter(None, facts))})" if any(facts) else figure.label


def citation(cited: Citation) -> str:
    return f"{cited.label}: {cited.source.rstrip('.')}."


def machine(run: Run) -> str:
    hardware = (f"{v} cores" if k == "cores" else v for k, v in run.setup["hardware"].items())
    versions = (f"{package} {version}" for package, version in run.setup["versions"].items())
    return "; ".join(filter(None, [distinct(hardware), distinct(versions)])) or "unknown"


def evaluation(run: Run) -> str:
    played = run.setup["evaluation"]
    return f"{played['episodes']} episodes, {played['mode']}" if played["episodes"] else "unknown"
