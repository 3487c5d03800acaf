"""Runs jobs side by side on this machine, with one progress bar for all."""

import concurrent.futures
import contextlib
import json
import sys
from collections.abc import Callable, Sequence

import tqdm

from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.scores.failures import Failure, failure_path, write_failure
from tf_agents_lite.reproduce.child import GRACE_SECONDS
from tf_agents_lite.reproduce.job import Job, Outcome, read_tail, run_job
from tf_agents_lite.runs.signals import StopRequest
from tf_agents_lite.settings.folder import RunFolder

Runner = Callable[[Job, Callable[[], float | None]], Outcome]


def run_jobs(
    jobs: Sequence[Job], at_once: int, progress: bool, run: Runner = run_job
) -> dict[Job, Outcome]:
    stop = StopRequest(second_too=True)
    outcomes: dict[Job, Outcome] = {}
    steps = {job: steps_so_far(job) for job in jobs}
    bar = tqdm.tqdm(
        total=sum(job.num_env_steps for job in jobs),
        initial=sum(steps.values()),
        unit=" steps",
        unit_scale=True,
        smoothing=0,
        disable=None if progress else True,
    )
    with stop, bar, concurrent.futures.ThreadPoolExecutor(at_once) as pool:
        pending = {pool.submit(_attempt, run, job, stop): job for job in jobs}
        announced = False
        try:
            while pending:
                done, _ = concurrent.futures.wait(pending, 1, concurrent.futures.FIRST_COMPLETED)
                if stop.signals and not announced:
                    bar.write("Stopping after checkpoints. Ctrl-C again stops now.", sys.stderr)
                    announced = True
                steps |= {job: steps_so_far(job) for task, job in pending.items() if task.running()}
                for future in done:
                    job = pending.pop(future)
                    outcomes[job] = outcome = future.result()
                    if outcome.status != "stopped":
                        steps[job] = job.num_env_steps
                        line = f"[{len(outcomes)}/{len(jobs)}] {job} {outcome.status}."
                        bar.write(f"{line} {outcome.cause}".strip(), sys.stderr)
                bar.set_description(f"{len(outcomes)}/{len(jobs)} runs", refresh=False)
                bar.update(sum(steps.values()) - bar.n)
        except BaseException:
            stop.signals.append("an error")  # Else leaving the pool would wait for every job.
            raise
    return {job: outcomes[job] for job in jobs}


def _attempt(run: Runner, job: Job, stop: StopRequest) -> Outcome:
    """Runs a job, and leaves a note of its failure for the report."""
    if stop.signals:
        return Outcome("stopped")
    try:
        failure_path(job.folder).unlink(missing_ok=True)
        # The first signal lets the run write a checkpoint, and the second ends it at once.
        outcome = run(job, lambda: {0: None, 1: GRACE_SECONDS}.get(len(stop.signals), 0))
    except (UserError, OSError) as error:
        outcome = Outcome("failed", str(error))
    if outcome.status == "failed":
        with contextlib.suppress(UserError):  # On a full disk the cause is still printed.
            write_failure(job.folder, Failure(job.name, job.seed, outcome.cause))
    return outcome


def steps_so_far(job: Job) -> int:
    for line in reversed(read_tail(RunFolder(job.folder).metrics)):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            return min(int(json.loads(line)["env_steps"]), job.num_env_steps)
    return 0
