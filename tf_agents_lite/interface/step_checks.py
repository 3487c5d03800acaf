"""Stops a bad step of the environment before anything learns from it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import optree

from tf_agents_lite.errors import NumericsError, UserError
from tf_agents_lite.interface.masks import require_legal
from tf_agents_lite.interface.spaces import ACTION_MASK
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import ILLEGAL, ByAgent, Outcome, Steps, TimeStep


def check_time_step(spec: EnvSpec, time_step: TimeStep, env_steps: int) -> None:
    # Any other observation was checked as the outcome of the step before.
    if spec.seats or np.count_nonzero(time_step.first):
        _check_observation(time_step.observation, time_step.active, env_steps)
        _check_choices(spec, time_step.observation, time_step.active, env_steps)
    for index, agent in enumerate(spec):
        if agent.masked:
            acting = time_step.active.any(-1) if spec.seats else time_step.active[:, index]
            starts = np.cumsum([0, *agent.head_sizes[:-1]])
            mask = time_step.observation[agent.name][ACTION_MASK] > 0
            stuck = acting & ~np.logical_or.reduceat(mask, starts, axis=-1).all(-1)
            if stuck.any():
                where = _where(time_step.active, int(stuck.argmax()), env_steps)
                raise UserError(f"The action_mask of agent {agent.name!r} allows nothing {where}.")


def check_action(spec: EnvSpec, time_step: TimeStep, action: ByAgent) -> None:
    """For agents that act at once. A turn-based game checks its own moves."""
    for index, agent in enumerate(spec):
        acting = np.flatnonzero(time_step.active[:, index])
        require_legal(agent, time_step.observation[agent.name], action[agent.name], acting)


def check_outcome(spec: EnvSpec, active: np.ndarray, outcome: Outcome, env_steps: int) -> None:
    _check_observation(outcome.next_observation, active, env_steps)
    if outcome.next_observation:  # Nothing reads what follows a terminal step.
        _check_choices(spec, outcome.next_observation, active, env_steps, outcome.terminal)
    if not _surely_finite(outcome.reward):
        for index, player in enumerate(spec.players):
            _check_finite(outcome.reward[:, index], player, "reward", active, env_steps)


def check_unroll(spec: EnvSpec, steps: Steps, env_steps: int) -> None:
    """For a world's steps, all at once. Only a failure is looked for step by step."""
    steps = steps._replace(extras={}, initial_state={})
    leaves: Sequence[np.ndarray] = optree.tree_leaves((steps.reward, steps.next_observation))
    only_numbers = not any(agent.masked or agent.choice_ranges for agent in spec)
    if only_numbers and all(x.dtype.kind != "f" or _surely_finite(x) for x in leaves):
        return
    try:
        _check_row(spec, optree.tree_map(lambda x: x.reshape(-1, *x.shape[2:]), steps), env_steps)
    except UserError:
        for index, active in enumerate(steps.active):
            row = optree.tree_map(lambda x, t=index: x[t], steps)
            _check_row(spec, row, env_steps + index * len(active))
        raise


def _check_row(spec: EnvSpec, row: Steps, env_steps: int) -> None:
    check_time_step(spec, TimeStep(*row[:3]), env_steps)
    if np.any(illegal := row.measures.get(ILLEGAL, 0)):
        where = _where(row.active, int(np.argmax(illegal)), env_steps)
        raise UserError(
            f"The policy made an illegal move {where}. "
            "It must heed the action_mask among its inputs."
        )
    check_outcome(spec, row.active, Outcome(*row[3:9]), env_steps)


def _check_observation(observation: ByAgent, active: np.ndarray, env_steps: int) -> None:
    for agent, leaves in observation.items():
        for name, leaf in leaves.items():
            if leaf.dtype.kind == "f" and not _surely_finite(leaf):
                _check_finite(leaf, agent, name, active, env_steps)


def _check_choices(
    spec: EnvSpec, observation: ByAgent, active: np.ndarray, env_steps: int, ended: Any = np.False_
) -> None:
    """One-hot encoding would turn a value outside its space into zeros."""
    for index, agent in enumerate(spec):
        for name, (low, high) in agent.choice_ranges.items():
            values = observation[agent.name][name].reshape(len(active), -1)
            outside = ((values < low) | (values > high)).any(-1)
            outside &= active.any(-1) if spec.seats else (active & ~ended)[:, index]
            if outside.any():
                copy = int(outside.argmax())
                raise UserError(
                    f"The environment gave {observation[agent.name][name][copy]} in the {name} of "
                    f"agent {agent.name!r} {_where(active, copy, env_steps)}. That is outside its "
                    f"space, {agent.observation[name]}."
                )


def _surely_finite(values: np.ndarray) -> bool:
    """One quick call. An overflow only sends the values on to the exact check."""
    return math.isfinite(np.vdot(values, values))


def _check_finite(
    values: np.ndarray, agent: str, field: str, active: np.ndarray, env_steps: int
) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        cell = tuple(np.argwhere(~finite)[0])
        raise NumericsError(
            f"The environment gave {'NaN' if np.isnan(values[cell]) else 'infinity'} in the "
            f"{field} of agent {agent!r} {_where(active, cell[0], env_steps)}."
        )


def _where(active: np.ndarray, copy: int, env_steps: int) -> str:
    step = env_steps + 1 + np.count_nonzero(active[:copy].any(-1))
    return f"at step {step}" + (f", in copy {copy}" if len(active) > 1 else "")
