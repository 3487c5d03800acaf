"""Plays a user's `World` at random before training, for the mistakes that compiling would hide."""

import copy
import functools
import pickle
import random as python_random
from collections.abc import Callable
from typing import Any

import numpy as np
import optree
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.compiled import CompiledEnvironment
from tf_agents_lite.envs.world import State, World
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.compiled import Compiled, xla_obstacle
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION_MASK, choices, stored_dtype
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.step_checks import check_outcome, check_time_step
from tf_agents_lite.interface.steps import ByAgent, Outcome, TimeStep

COPIES = 13  # Seldom the size of another axis, so that a mix-up of axes shows.
_STEPS = 32
_GENERATORS = np.random.Generator | np.random.RandomState | python_random.Random


def rehearse(env: CompiledEnvironment, world: World) -> None:
    try:
        _rehearse(env, world)
    except tf.errors.OpError as error:
        cause = error.message.strip().splitlines()[-2:]
        raise UserError(
            f"{type(world).__name__} failed while it was played at random. {' '.join(cause)}"
        ) from error


def require_xla(env: CompiledEnvironment, world: World) -> None:
    state, time_step = Compiled(functools.partial(begin, env), "graph")(np.array(0))
    action = random_actions(env.spec, time_step, np.random.default_rng(0))
    if obstacle := xla_obstacle(functools.partial(play, env), state, action, np.array(0)):
        raise UserError(
            f"XLA cannot compile {obstacle} in {type(world).__name__}. Do without it, or give "
            "--compile=graph, which is slower."
        )


def begin(env: CompiledEnvironment, seed: tf.Tensor) -> tuple[State, TimeStep]:
    state = env.reset(Random(seed))
    return state, env.time_step(state)


def play(
    env: CompiledEnvironment, state: State, action: ByAgent, seed: tf.Tensor
) -> tuple[State, Outcome, TimeStep]:
    state, outcome = env.step(state, action, Random(seed))
    return state, outcome, env.time_step(state)


def random_actions(spec: EnvSpec, time_step: TimeStep, rng: np.random.Generator) -> ByAgent:
    """Legal ones, for every copy."""
    actions: ByAgent = {agent.name: {} for agent in spec}
    copies = len(time_step.active)
    for agent in spec:
        scores = 1 + rng.random((copies, sum(agent.head_sizes)))
        if agent.masked:
            scores *= time_step.observation[agent.name][ACTION_MASK] > 0
        heads = (x.argmax(1) for x in np.split(scores, np.cumsum(agent.head_sizes[:-1], 0, int), 1))
        for name, space in agent.action.items():
            if isinstance(space, spaces.Box):
                (space := copy.copy(space)).seed(int(rng.integers(2**31)))
                drawn = np.stack([space.sample() for _ in range(copies)])
            else:
                drawn = np.stack([next(heads) + first for first in choices(space)[1]], 1)
            actions[agent.name][name] = drawn.reshape(-1, *space.shape).astype(stored_dtype(space))
    return actions


def _rehearse(env: CompiledEnvironment, world: World) -> None:
    rng, title = np.random.default_rng(0), type(world).__name__
    state, time_step = Compiled(functools.partial(begin, env), "graph")(np.array(0))
    step, retraced = (Compiled(functools.partial(play, env), "graph") for _ in range(2))
    for index in range(_STEPS):
        check_time_step(env.spec, time_step, index * env.copies)
        given = state, random_actions(env.spec, time_step, rng), np.array(1 + index)
        result = state, outcome, following = step(*given)
        check_outcome(env.spec, time_step.active, outcome, index * env.copies)
        if index == 0:
            _require_pure(world, functools.partial(retraced, *given))
        if not _same(result, retraced(*given), slice(None)):
            raise UserError(
                f"{title} gave two results for the same state, action and `random`. Keep all that "
                "changes in the state, and draw only from `random`."
            )
        kept = index % env.copies
        alone = optree.tree_map(lambda x, row=kept: x[[row] * len(x)], given[:2])
        if not _same(result, step(*alone, given[2]), kept):
            raise UserError(
                f"In {title}, one copy's step depends on the other copies. Look for a sum, a mean "
                "or an index that runs over the first axis."
            )
        time_step = following


def _require_pure(world: World, trace: Callable[[], object]) -> None:
    """For a second trace, since the first may rightly fill a cache."""
    attributes, generators = dict(vars(world)), _generators(world)
    trace()
    changed = [f"self.{k}" for k, x in vars(world).items() if attributes.get(k, world) is not x]
    changed += [name for name, now in _generators(world).items() if generators.get(name) != now]
    if changed:
        raise UserError(
            f"A method of {type(world).__name__} changes {changed[0]}. Compiled, its Python runs "
            "only once. Keep all that changes in the state, and draw only from `random`."
        )


def _generators(world: World) -> dict[str, bytes]:
    states = {f"self.{k}": x for k, x in vars(world).items() if isinstance(x, _GENERATORS)}
    shared = {"np.random": np.random.get_state(), "Python's generator": python_random.getstate()}
    return {name: pickle.dumps(state) for name, state in (states | shared).items()}


def _same(one: Any, other: Any, rows: int | slice) -> bool:
    pairs = zip(optree.tree_leaves(one), optree.tree_leaves(other), strict=True)
    return all(np.allclose(a[rows], b[rows], 1e-5, 1e-6, equal_nan=True) for a, b in pairs)
