"""Picks how a run in one process takes turns."""

from tf_agents_lite.buffers.buffer import Buffer
from tf_agents_lite.interface.steps import Steps
from tf_agents_lite.runners.collector import Collector, HostCollector
from tf_agents_lite.runners.fused import FusedRunner, rounds_at_once
from tf_agents_lite.runners.host import HostRunner, StepwiseRunner
from tf_agents_lite.runners.learner import Learner


def fastest_runner(
    learner: Learner, buffer: Buffer, collector: Collector, example: Steps, pause_steps: int
) -> HostRunner:
    """Of three that make the same run. The learner must be prepared.

    No call goes on for more than `pause_steps` environment steps, or the round that reaches them.
    """
    may_fuse = learner.mode == "xla" and learner.may_loop
    if may_fuse and (room := rounds_at_once(buffer, collector, example)):
        room = min(room, -(-pause_steps // example.episode_over.size))
        return FusedRunner(learner, buffer, collector, room)
    if isinstance(collector, HostCollector) and buffer.updates_singly:
        return StepwiseRunner(learner, buffer, collector)
    return HostRunner(learner, buffer, collector)
