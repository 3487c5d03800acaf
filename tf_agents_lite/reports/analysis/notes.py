"""Whatever a reader should know before trusting a task's numbers."""

import collections
from collections.abc import Iterator

from tf_agents_lite.interface.episodes import CUT
from tf_agents_lite.reports.analysis.formatting import distinct, short
from tf_agents_lite.reports.analysis.tasks import MOST_COMPARED, Task
from tf_agents_lite.reports.scores.results import UNTRAINED
from tf_agents_lite.settings.presets import nearest


def run_notes(task: Task) -> Iterator[str]:
    for result, _, measures, _ in task.rows:
        remarks: dict[str, list[int]] = collections.defaultdict(list)
        for run in result.runs:
            progress = f"{run.env_steps:,} of {result.step_limit:,} steps"
            unfinished = [] if run.finished else [f"did not finish ({progress}), so has no score"]
            if unfinished or run.remarks:
                remarks["; ".join(unfinished + run.remarks).rstrip(".")].append(run.seed)
        for text, seeds in remarks.items():
            yield f"{result.label}, seed{'s' * (len(seeds) > 1)} {distinct(seeds)}: {text}."
        if result.is_untrained:
            yield f"{result.label} {UNTRAINED}, so its scores are those of initial weights."
        if cut := sum(result.scores(CUT)):
            yield (
                f"{result.label}: {cut:,.0f} episodes of its final evaluations were cut short by "
                "--max_eval_episode_steps, and count as far as they went."
            )
        for measure in measures:
            have = result.scores_by_seed(measure.key)
            if lacking := [run.seed for run in result.finished if run.seed not in have]:
                hint = nearest(measure.key, result.finished[0].scores.keys() - {measure.key})
                which = distinct(lacking)
                yield f"{result.label} has no finite {measure.key} for seed {which}.{hint}"
    scored = [row.result for row in task.rows if row.result.finished]
    if single := [result.label for result in scored if len(result.finished) == 1]:
        named = distinct(single) if len(single) <= MOST_COMPARED else f"{len(single)} entries"
        yield f"One seed only, so no interval or band: {named}."
    budgets = sorted({result.env_steps for result in scored})
    if len(budgets) > 1 and len({result.limits for result in scored}) > 1:
        lengths = distinct(map(short, budgets))
        yield f"The runs on {task.title} are of unequal length: {lengths} steps."
    if len(task.rows) > MOST_COMPARED:
        yield f"Only the best {MOST_COMPARED} entries on {task.title} are drawn and compared."
