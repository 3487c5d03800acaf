"""Groups runs into results: the seeds of one configuration."""

import collections
import dataclasses
import json
import statistics
from collections.abc import Iterable

from tf_agents_lite.reports.inputs.measures import series_of, value_of
from tf_agents_lite.reports.scores.runs import FoundRun, Run
from tf_agents_lite.runs.identity import OWN_PARTS, differing_names
from tf_agents_lite.settings.secrets import told_apart

SIDES = "sides"  # The flag that only a pairing has.
UNTRAINED = "ended before the first gradient step"


@dataclasses.dataclass
class Result:
    name: str
    flags: dict[str, str]  # Without secrets.
    runs: list[Run]
    distinction: str = ""  # The flags that set it apart from another result of its name.

    @property
    def label(self) -> str:
        return f"{self.name} ({self.distinction})" if self.distinction else self.name

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.finished]

    @property
    def is_untrained(self) -> bool:
        return any(run.train_steps == 0 for run in self.finished)

    @property
    def is_pairing(self) -> bool:
        return SIDES in self.flags

    @property
    def env(self) -> str:
        return self.flags["env"]

    @property
    def step_limit(self) -> int:
        """Runs pass it by up to a batch of steps."""
        return int(self.flags["num_env_steps"])

    @property
    def limits(self) -> tuple[int, str]:
        """Results with the same limits had the same budget, though their runs' lengths differ."""
        return self.step_limit, self.flags.get("num_episodes", "none")

    @property
    def env_steps(self) -> int:
        """The step limit, or the runs' mean length if another limit could end them sooner."""
        others = {self.flags.get(name, "none") for name in ("num_episodes", "stop_at_return")}
        if others == {"none"} or not self.finished:
            return self.step_limit
        lengths = [min(run.env_steps, self.step_limit) for run in self.finished]
        return round(statistics.mean(lengths))

    @property
    def episodes(self) -> int | None:
        counts = [run.episodes for run in self.finished if run.episodes is not None]
        return round(sum(counts) / len(counts)) if counts else None

    def median_of(self, fact: str) -> float | None:
        known = [value for run in self.finished if (value := getattr(run, fact))]
        return statistics.median(known) if known else None

    def scores(self, key: str) -> list[float]:
        return list(self.scores_by_seed(key).values())

    def scores_by_seed(self, key: str) -> dict[int, float]:
        scores = ((run.seed, value_of(key, run.scores)) for run in self.finished)
        return {seed: score for seed, score in scores if score is not None}

    def random_score(self, key: str) -> float | None:
        """Also for a training series, whose last part names a measure of evaluation."""
        key = series_of(key).removeprefix("train/").removeprefix("eval/")
        scores = [run.random[key] for run in self.finished if key in run.random]
        return sum(scores) / len(scores) if scores else None


def group_runs(found: Iterable[FoundRun]) -> tuple[list[Result], list[str]]:
    """Returns the results, and notes on runs that were kept apart or left out."""
    by_name: dict[str, dict[str, Result]] = collections.defaultdict(dict)
    notes = []
    found = sorted(found, key=lambda f: (f.name, f.run.seed, not f.run.finished))
    masked = {
        flag: told_apart((x.flags[flag] for x in found if flag in x.flags), flag)
        for flag in set().union(*(x.flags for x in found))
    }
    for name, flags, run in found:
        shown = {flag: masked[flag][text] for flag, text in flags.items()}
        result = by_name[name].setdefault(json.dumps(flags), Result(name, shown, []))
        if result.runs and result.runs[-1].seed == run.seed:
            notes.append(
                f"{run.folder} is left out: it repeats seed {run.seed} of {name}, which is in "
                f"{result.runs[-1].folder}."
            )
        else:
            result.runs.append(run)
    for name, namesakes in by_name.items():
        if names := differing_names([result.flags for result in namesakes.values()]):
            # Different algorithms differ in most flags, which would make a useless label.
            for result in namesakes.values():
                rivals = [
                    rival.flags
                    for rival in namesakes.values()
                    if rival.flags.get("algorithm") == result.flags.get("algorithm")
                ]
                apart = ["algorithm"] * ("algorithm" in names) + differing_names(rivals)
                result.distinction = " ".join(f"{n}={result.flags.get(n, 'unset')}" for n in apart)
            notes.append(
                f"Runs named {name} differ in {', '.join(map(_shown, names))}, so are kept apart."
            )
    return [result for namesakes in by_name.values() for result in namesakes.values()], notes


def _shown(name: str) -> str:
    return f"their {OWN_PARTS[name]}" if name in OWN_PARTS else f"--{name}"
