"""Runs a user's `World`. What its methods return is checked while tracing, at no cost per step."""

import copy
import dataclasses
import inspect
import numbers
import traceback
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.compiled import CompiledEnvironment
from tf_agents_lite.envs.global_state import state_box
from tf_agents_lite.envs.makers import EnvRequest
from tf_agents_lite.envs.world import Advance, State, World
from tf_agents_lite.envs.world_rehearsal import COPIES, rehearse, require_xla
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.episodes import RESERVED_MEASURES
from tf_agents_lite.interface.observations import agent_spec
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import (
    ACTION,
    ACTION_MASK,
    OBSERVATION,
    Leaves,
    SpaceLayout,
    described,
    stored_dtype,
)
from tf_agents_lite.interface.specs import (
    HIDDEN,
    METHOD,
    PARTS,
    SOLE_AGENT,
    AgentSpec,
    EnvSpec,
    Reading,
)
from tf_agents_lite.interface.steps import ILLEGAL, ByAgent

_OWN = "own_"  # Keeps the user's entries of the state apart from a message channel's.
# What other libraries call these. Left unread, they would silently change the task.
_NAMES_ELSEWHERE = {
    "action_masks": "action_mask",
    "possible_agents": "agents",
    "max_cycles": "max_episode_steps",
    "state": "global_state",
}


def adapted_world(world: World, request: EnvRequest) -> CompiledEnvironment:
    if request.vectorization != "sync":
        raise UserError(
            f"{type(world).__name__} is a World, whose copies are compiled with the policy. "
            f"Remove --vectorization={request.vectorization}."
        )
    env = WorldAdapter(copy.copy(world), request.reading, request.with_state)
    rehearse(env, env.world)
    env.copies = request.copies
    return env


class WorldAdapter(CompiledEnvironment):
    def __init__(self, world: World, reading: Reading, with_state: bool) -> None:
        self.world, self._title, self.copies = world, type(world).__name__, COPIES
        self.frames_per_second = world.frames_per_second
        self._check_attributes()
        self._names = tuple(world.agents) or (SOLE_AGENT,)
        seen, moves = self._spaces("observation_space"), self._spaces("action_space")
        self._seen = {name: SpaceLayout(x, OBSERVATION) for name, x in seen.items()}
        self._moves = {name: SpaceLayout(x, ACTION) for name, x in moves.items()}
        agents = [agent_spec(name, seen[name], moves[name], {}, reading) for name in self._names]
        limit = world.max_episode_steps
        self.spec = EnvSpec(tuple(agents), max_episode_steps=limit and int(limit))
        traced = tf.function(lambda: self._complete_spec(with_state), autograph=False)
        traced.get_concrete_function()  # Eagerly, a Python `if` on a tensor would pass.

    @property
    def copies(self) -> int:
        return self.world.copies

    @copies.setter
    def copies(self, count: int) -> None:
        self.world.copies = count

    def start(self, random: Random) -> State:
        state = self._dict(self._call("start", random), "start", "state")
        if "step" in state:
            raise self._wrong("start", "an entry named step, which is kept for the count of steps")
        return self.inward(
            {name: self._tensor(x, "start", f"state[{name!r}]") for name, x in state.items()}
        )

    def observe(self, state: State) -> ByAgent:
        given = self._by_agent(self._call("observe", self.outward(state)), "observe", "observation")
        masks = self._masks(state)
        seen = {agent.name: self._leaves(agent, given[agent.name], masks) for agent in self.spec}
        if (first := self.spec.agents[0]).hidden is not None:
            seen[first.name][HIDDEN] = tf.cast(self._global_state(state), first.hidden.dtype)
        return seen

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        moves = {
            name: layout.unflatten({leaf: _narrow(action[name][leaf]) for leaf in layout.spaces})
            for name, layout in self._moves.items()
        }
        given = self.outward(state)  # The user may also change this dict in place.
        result = self._call(
            "advance", given, moves if self.world.agents else moves[SOLE_AGENT], random
        )
        if not isinstance(result, Advance):
            raise self._wrong("advance", f"{described(result)}, and not a tfal.Advance")
        changed = self._changed(state, given | self._dict(result.state, "advance", "state"))
        terminal = result.terminal
        if terminal is not None:
            terminal = self._booleans(terminal, "advance", "terminal", ())
        measures = self._measures(result.measures, "advance")
        if twice := measures.keys() & self.final_measures(state).keys():
            raise self._wrong("advance", f"the measure {min(twice)!r}, as final_measures does")
        if self.spec.masked:
            measures[ILLEGAL] = self._is_illegal(state, action)
        return Advance(changed, self._rewards(result.reward), terminal, measures)

    def final_measures(self, state: State) -> Leaves:
        return self._measures(self._call("final_measures", self.outward(state)), "final_measures")

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        frame = np.asarray(self._call("draw", self.outward(state)))
        if frame.dtype != np.uint8 or frame.shape[2:] != (3,):
            raise self._wrong("draw", f"{described(frame)}, and not uint8 of [height, width, 3]")
        return frame

    def require_xla(self) -> None:
        require_xla(self, self.world)

    @staticmethod
    def inward(state: Leaves) -> Leaves:
        """The user's entries, under the names that runners and checkpoints know."""
        return {_OWN + name: value for name, value in state.items()}

    @staticmethod
    def outward(state: Leaves) -> Leaves:
        own = {k.removeprefix(_OWN): x for k, x in state.items() if k.startswith(_OWN)}
        return own | {"step": state["step"]}

    def _check_attributes(self) -> None:
        world, limit = self.world, self.world.max_episode_steps
        for name, ours in _NAMES_ELSEWHERE.items():
            is_meant = (
                callable(getattr(world, name, None)) if name == "state" else hasattr(world, name)
            )
            if is_meant and inspect.getattr_static(world, ours) is vars(World)[ours]:
                raise UserError(f"{self._title} has {name}, which a World calls {ours}.")
        is_count = isinstance(limit, numbers.Integral) and 0 < int(limit) < 2**31
        if limit is not None and not is_count:
            raise UserError(
                f"{self._title}.max_episode_steps is {limit!r}. It must be a whole number above 0, "
                "or None."
            )
        names = world.agents
        is_list = isinstance(names, tuple | list) and all(isinstance(x, str) for x in names)
        if not is_list or len(set(names)) < len(names):
            raise UserError(f"{self._title}.agents is {names!r}, and not a list of distinct names.")

    def _spaces(self, attribute: str) -> dict[str, spaces.Space]:
        given = getattr(self.world, attribute, None)
        by_agent = isinstance(given, dict) and self.world.agents
        found: Any = given if by_agent else dict.fromkeys(self._names, given)
        are_spaces = all(isinstance(space, spaces.Space) for space in found.values())
        if not are_spaces or found.keys() != set(self._names):
            raise UserError(
                f"{self._title}.{attribute} is {given!r}. Set it to a space from gymnasium.spaces, "
                "or in a team to a dict that has one for each name in `agents`."
            )
        return found

    def _complete_spec(self, with_state: bool) -> None:
        """Adds the masks and the global state, which only the methods' results show."""
        state, agents = self.reset(Random(0)), []
        masks = self._masks(state)
        for agent in self.spec:
            is_observed = ACTION_MASK in self._seen[agent.name].spaces
            if agent.mask_from == PARTS:
                raise agent.refuse("has a mask in parts. A World joins them in one row")
            if agent.name in masks and (is_observed or not agent.head_sizes):
                cause = "observes one already" if is_observed else "makes no choice"
                raise agent.refuse(f"gets a mask from {self._title}.action_mask, and {cause}")
            agents.append(agent.with_mask(METHOD) if agent.name in masks else agent)
        if (whole := self._global_state(state)) is not None and with_state:
            hidden = state_box(tuple(whole.shape[1:]), whole.dtype.as_numpy_dtype)
            agents[0] = dataclasses.replace(agents[0], hidden=hidden)
        self.spec = dataclasses.replace(self.spec, agents=tuple(agents))

    def _leaves(self, agent: AgentSpec, observation: Any, masks: Leaves) -> Leaves:
        layout, leaves = self._seen[agent.name], {}
        whose = f" of {agent.name!r}" * bool(self.world.agents)
        for name, value, place in layout.parts(observation, f"{self._title}.observe"):
            space = layout.spaces[name]
            leaf = self._tensor(value, "observe", place + whose, space.shape)
            if leaf.dtype.is_floating and stored_dtype(space).kind != "f":
                problem = f"real numbers as the {place}{whose}, whose space is {space}"
                raise self._wrong("observe", problem)
            leaves[name] = tf.cast(leaf, stored_dtype(space))
        if agent.masked and ACTION_MASK not in leaves:
            shape = (sum(agent.head_sizes),)
            mask = masks.get(agent.name, tf.ones([self.copies, *shape], tf.bool))
            mask = self._booleans(mask, "action_mask", f"mask{whose}", shape)
            leaves[ACTION_MASK] = tf.cast(mask, tf.int8)
        return leaves

    def _masks(self, state: State) -> Leaves:
        if (given := self._call("action_mask", self.outward(state))) is None:
            return {}
        if isinstance(given, Mapping) and self.world.agents:
            given = dict.fromkeys(self._names) | dict(given)
        masks = self._by_agent(given, "action_mask", "mask")
        return {name: mask for name, mask in masks.items() if mask is not None}

    def _global_state(self, state: State) -> Any:
        if (given := self._call("global_state", self.outward(state))) is not None:
            whole = self._tensor(given, "global_state", "result")
            return whole[:, None] if whole.shape.rank == 1 else whole
        return None

    def _changed(self, before: State, after: Leaves) -> State:
        old, changed = self.outward(before), {}
        if after.pop("step", old["step"]) is not old["step"]:
            raise self._wrong("advance", "another state['step']. The steps are counted for it")
        for name, value in after.items():
            if name not in old:
                raise self._wrong("advance", f"state[{name!r}], which start did not give")
            changed[name] = self._tensor(value, "advance", f"state[{name!r}]", old[name].shape[1:])
            if (now := changed[name].dtype.name) != (first := old[name].dtype.name):
                raise self._wrong("advance", f"state[{name!r}] as {now}, and start as {first}")
        return self.inward(changed)

    def _rewards(self, reward: Any) -> tf.Tensor:
        if self.world.agents and not isinstance(reward, Mapping):
            reward = dict.fromkeys(self._names, reward)
        earned = self._by_agent(reward, "advance", "reward")
        columns = [self._tensor(earned[name], "advance", "reward", ()) for name in self._names]
        return tf.stack([tf.cast(column, tf.float32) for column in columns], 1)

    def _measures(self, given: Any, method: str) -> Leaves:
        measures = self._dict(given, method, "measures")
        for name in measures:
            if name in RESERVED_MEASURES or name.startswith("_"):
                raise self._wrong(method, f"the measure {name!r}, whose name is kept for our own")
        return {k: self._tensor(x, method, f"measure {k!r}", ()) for k, x in measures.items()}

    def _is_illegal(self, state: State, action: ByAgent) -> tf.Tensor:
        seen, legal = self.observe(state), []
        for agent in (x for x in self.spec if x.masked):
            for leaf, offsets in agent.mask_offsets.items():
                chosen = tf.reshape(_narrow(action[agent.name][leaf]), [self.copies, -1])
                mask = tf.cast(seen[agent.name][ACTION_MASK], tf.float32)
                legal.append(tf.gather(mask, chosen + offsets.astype(np.int32), batch_dims=1) > 0)
        return ~tf.reduce_all(tf.concat(legal, 1), 1)

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self.world, method)(*arguments)
        except UserError:
            raise
        except Exception as error:
            raise UserError(_explained(error, self.world, method)) from error

    def _by_agent(self, given: Any, method: str, what: str) -> Leaves:
        if not self.world.agents:
            return {SOLE_AGENT: given}
        if not isinstance(given, Mapping) or given.keys() != set(self._names):
            has = f"the keys {list(given)}" if isinstance(given, Mapping) else "no dict"
            raise self._wrong(method, f"{has} as its {what}. The agents are {list(self._names)}")
        return dict(given)

    def _dict(self, given: Any, method: str, what: str) -> Leaves:
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise self._wrong(method, f"{described(given)} as its {what}, and not a dict by name")
        return dict(given)

    def _tensor(self, value: Any, method: str, what: str, row_shape: Any = None) -> tf.Tensor:
        """Numbers with a row for each copy. Broadcasting would hide a missing axis."""
        is_array = tf.is_tensor(value) or isinstance(value, np.ndarray)
        if not is_array or value.dtype == tf.string:
            raise self._wrong(method, f"{described(value)} as the {what}, and not a tensor")
        tensor = tf.convert_to_tensor(value)
        wanted = tf.TensorShape([self.copies]).concatenate(
            tensor.shape[1:] if row_shape is None else row_shape
        )
        if not wanted.is_fully_defined() or not wanted.is_compatible_with(tensor.shape):
            rest = ["..."] if row_shape is None else list(map(str, row_shape))
            raise self._wrong(
                method,
                f"the {what} in the shape {tensor.shape} for {self.copies} copies. It must have "
                f"the fixed shape [{', '.join(['self.copies', *rest])}]",
            )
        return tensor if tensor.shape.is_fully_defined() else tf.ensure_shape(tensor, wanted)

    def _booleans(self, value: Any, method: str, what: str, row_shape: Any) -> tf.Tensor:
        tensor = self._tensor(value, method, what, row_shape)
        if tensor.dtype != tf.bool:
            raise self._wrong(method, f"the {what} as {tensor.dtype.name}, and not as booleans")
        return tensor

    def _wrong(self, method: str, what: str) -> UserError:
        return UserError(f"{self._title}.{method} gave {what}.")


def _narrow(action: tf.Tensor) -> tf.Tensor:
    return tf.cast(action, tf.float32 if action.dtype.is_floating else tf.int32)


def _explained(error: Exception, world: World, method: str) -> str:
    home = getattr(inspect.unwrap(getattr(world, method)), "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if home and frame.filename == home.co_filename]
    place = f" in line {own[-1].lineno} of {own[-1].filename}" if own else ""
    cause = f"{type(error).__name__}: {error}"
    if "symbolic" in str(error).lower():
        cause = (
            "A tensor has no value while it is compiled, so Python and NumPy cannot read it. Use "
            "tf.where for `if`, & | ~ for `and`, `or` and `not`, and TensorFlow's own functions."
        )
    return f"{type(world).__name__}.{method} failed{place}. {cause}"
