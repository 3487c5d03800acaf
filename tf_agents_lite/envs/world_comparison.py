"""Compares a user's `World` with their Python version of the same task."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tf_agents_lite.envs.base import HostEnvironment
from tf_agents_lite.envs.factory import make_env
from tf_agents_lite.envs.makers import EnvRequest
from tf_agents_lite.envs.world import World
from tf_agents_lite.envs.world_adapter import WorldAdapter
from tf_agents_lite.envs.world_rehearsal import begin, play, random_actions
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.interface.spaces import ACTION_MASK, Leaves
from tf_agents_lite.interface.specs import HIDDEN, EnvSpec
from tf_agents_lite.interface.steps import ByAgent, Outcome
from tf_agents_lite.runtime import start_tensorflow


def check_world(
    world: World,
    env: Any,
    state_of: Callable[[Any], Mapping[str, Any]],
    steps: int = 1_000,
    seed: int = 0,
    tolerance: float = 1e-4,
) -> None:
    """Plays random legal actions in both, and raises a UserError at their first difference.

    Before each step the world is put into the Python environment's state. Then the observations,
    masks, rewards, ends and next states must agree. So the world's `start` is not compared, and
    any noise in a step must be switched off.

    Args:
        world: The compiled version.
        env: A Gymnasium environment, or a PettingZoo Parallel one.
        state_of: Gives the world's state, for one copy, from `env.unwrapped`.
        steps: How many steps to compare.
        seed: Seeds the actions and the Python environment.
        tolerance: The relative and the absolute difference that is allowed.
    """
    if not isinstance(world, World) or not hasattr(env, "unwrapped") or steps < 1:
        raise UserError(
            "check_world takes a World object, an environment object and steps above 0."
        )
    start_tensorflow()
    ours: Any = make_env(EnvRequest("world", with_state=True, given=world))
    has_state = ours.spec.agents[0].hidden is not None
    request = EnvRequest("env", with_state=has_state, reading=ours.spec.reading, given=env)
    theirs = make_env(request)
    assert isinstance(theirs, HostEnvironment)
    _require_same_spec(ours.spec, theirs.spec)
    example = WorldAdapter.outward(
        Compiled(functools.partial(begin, ours), "graph")(np.array(0))[0]
    )
    observe = Compiled(ours.observe, "graph")
    step = Compiled(functools.partial(play, ours), "graph")
    rng, time_step, age = np.random.default_rng(seed), theirs.reset(seed, np.zeros(1, int)), 0
    for index in range(steps):
        own = _batched(state_of(env.unwrapped), example)
        state = WorldAdapter.inward(own) | {"step": np.array([age], np.int32)}
        action = random_actions(ours.spec, time_step, rng)
        after, outcome, _ = step(state, action, np.array(index))
        pairs = [(_named(observe(state), ""), _named(time_step.observation, ""))]
        expected, time_step = theirs.step(action)
        pairs.append((_of_outcome(outcome), _of_outcome(expected)))
        if not expected.episode_over[0]:
            states = WorldAdapter.outward(after), _batched(state_of(env.unwrapped), example)
            first, second = ({f"next state[{k!r}]": x for k, x in s.items()} for s in states)
            pairs.append((first, second))
        for actual, wanted in pairs:
            if difference := _difference(actual, wanted, tolerance):
                raise UserError(
                    f"In step {age + 1} of an episode, {difference}. The state was {_row(own)}, "
                    f"and the action {_row(_named(action, ''))}."
                )
        age = 0 if expected.episode_over[0] else age + 1


def _require_same_spec(ours: EnvSpec, theirs: EnvSpec) -> None:
    if theirs.seats or ours.names != theirs.names:
        raise UserError(
            f"The world has the agents {ours.names}, who act at once. The environment has "
            f"{theirs.players}{', who take turns' * bool(theirs.seats)}."
        )
    for own, other in zip(ours, theirs, strict=True):
        if not own.same_spaces(other):
            raise UserError(
                f"Agent {own.name!r} has the spaces {own.observation | own.action} in the world, "
                f"and {other.observation | other.action} in the environment."
            )


def _batched(state: Mapping[str, Any], example: Leaves) -> Leaves:
    forms = {name: x for name, x in example.items() if name != "step"}
    if isinstance(state, Mapping) and state.keys() == forms.keys():
        with contextlib.suppress(ValueError):
            return {k: np.array(state[k], x.dtype).reshape(x.shape) for k, x in forms.items()}
    shapes = {name: x.shape[1:] for name, x in forms.items()}
    raise UserError(f"state_of gave {state}. The world's state has the shapes {shapes}.")


def _named(by_agent: ByAgent, prefix: str) -> Leaves:
    return {
        f"{prefix}{'global_state' if leaf == HIDDEN else leaf} of {agent!r}": value
        for agent, leaves in by_agent.items()
        for leaf, value in leaves.items()
    }


def _of_outcome(outcome: Outcome) -> Leaves:
    """Masks and global states are compared where they are acted on."""
    seen = {
        agent: {k: x for k, x in leaves.items() if k not in (ACTION_MASK, HIDDEN)}
        for agent, leaves in outcome.next_observation.items()
    }
    ends = {"terminated": outcome.terminal, "truncated": outcome.last & ~outcome.terminal}
    return {"reward": outcome.reward} | ends | _named(seen, "next ")


def _difference(actual: Leaves, wanted: Leaves, tolerance: float) -> str | None:
    for name, value in wanted.items():
        if actual[name].shape != value.shape or not np.allclose(
            actual[name], value, tolerance, tolerance
        ):
            return f"the world gave {actual[name][0]} as {name}, and the environment {value[0]}"
    return None


def _row(leaves: Leaves) -> Leaves:
    return {name: value[0].tolist() for name, value in leaves.items()}
