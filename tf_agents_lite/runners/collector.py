"""Runs a policy in an environment, and writes down the steps."""

import abc
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import optree
import tensorflow as tf

from tf_agents_lite.buffers.buffer import stacked
from tf_agents_lite.envs.base import Environment, HostEnvironment
from tf_agents_lite.envs.compiled import CompiledEnvironment
from tf_agents_lite.envs.world import State
from tf_agents_lite.interface.compiled import Compiled, scan
from tf_agents_lite.interface.policy import Mode, Policy, TeamDecision
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import zeros
from tf_agents_lite.interface.step_checks import (
    check_action,
    check_outcome,
    check_time_step,
    check_unroll,
)
from tf_agents_lite.interface.steps import ByAgent, Outcome, Steps, TimeStep, count_steps
from tf_agents_lite.interface.variables import (
    assign_arrays,
    named_variables,
    read_arrays,
)
from tf_agents_lite.runners.late_pay import LatePay


class Collector(abc.ABC):
    """`collect` gives the next `length` steps of every copy, or a whole turn-based hand of each.

    What it carries from step to step is kept in variables, so nothing else has to be passed.
    """

    compiled: Compiled
    resumes_mid_episode: bool
    before_step: Callable[[], object] | None = None  # For a Python environment's video.

    def __init__(self, env: Environment, policy: Policy, mode: Mode, length: int) -> None:
        self._env, self.policy, self._mode, self._length = env, policy, mode, length
        self._seed, self._ticks = _as_variables((tf.constant(0), tf.constant(0)))
        self._policy_state = _as_variables(policy.initial_state(env.copies, mode))
        self._carried = {"seed": self._seed, "ticks": self._ticks}
        self._carried["policy_state"] = self._policy_state
        self.env_steps, self.copies = 0, env.copies

    def reset(self, seed: int) -> None:
        self._seed.assign(seed)
        self._ticks.assign(0)
        self.env_steps = 0

    @abc.abstractmethod
    def collect(self) -> Steps: ...

    @abc.abstractmethod
    def render(self) -> np.ndarray: ...

    def arrays(self) -> dict[str, np.ndarray]:
        return read_arrays(self._carried) | {"env_steps": np.array(self.env_steps)}

    def can_restore(self, saved: Mapping[str, np.ndarray]) -> bool:
        """Not from a run with remote actors, nor between an environment and its compiled twin."""
        return bool(saved) and ("episodes" not in saved) == self.resumes_mid_episode

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        assign_arrays(named_variables(self._carried), saved)
        self.env_steps = int(saved["env_steps"])

    def _decide(self, time_step: TimeStep, state: ByAgent, random: Random) -> TeamDecision:
        return self.policy.step(time_step, state, random, self._mode)

    def _count(self, active: tf.Tensor) -> None:
        if self._mode is Mode.EXPLORE:
            counted = tf.cast(tf.reduce_any(active, -1), tf.int64)
            self.policy.env_steps.assign_add(tf.reduce_sum(counted))


class HostCollector(Collector):
    """One compiled call of the policy for each step of a Python environment."""

    _env: HostEnvironment
    _held_steps: int
    resumes_mid_episode = False

    def __init__(
        self,
        env: HostEnvironment,
        policy: Policy,
        mode: Mode,
        length: int,
        compile: str,
        gamma: float,
    ) -> None:
        super().__init__(env, policy, mode, length)
        self.compiled = Compiled(self.act, compile)
        self.ahead: Any = None  # The result of `act` for the next step, if another call made it.
        self.reward = np.zeros((env.copies, len(env.spec.players)), np.float32)
        self._is_masked = bool(env.spec.masked) and not env.spec.seats
        is_team = mode is Mode.EXPLORE and len(env.spec.agents) > 1
        self._late_pay = LatePay(gamma) if is_team else None
        self._forget_held()

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self.restart(np.zeros(self._env.copies, np.int64))

    def collect(self) -> Steps:
        self._decided, self._episodes_before = 0, self._env.episodes.copy()
        while not (count := self._ready()):
            self._step()
        steps = stacked(self._held[:count])._replace(initial_state=self._states[0])
        del self._held[:count], self._states[:count]
        taken = count_steps(steps.active) if self._held else self._held_steps
        self.env_steps, self._held_steps = self.env_steps + taken, self._held_steps - taken
        return steps

    def take_back(self) -> None:
        """Undoes a step that was decided ahead, so that a checkpoint does not count it."""
        if self.ahead:
            _assign(self._policy_state, self.ahead[2])
            self._ticks.assign_sub(1)
            self.policy.env_steps.assign_sub(count_steps(self.time_step.active))
            self.ahead = None

    def rewind(self, env_steps: int) -> None:
        """Forgets the steps of a rollout that failed."""
        self._ticks.assign_sub(self._decided + bool(self.ahead))
        self._env.episodes[:] = self._episodes_before
        self.ahead, self.env_steps = None, env_steps
        self.policy.env_steps.assign(env_steps)
        self._forget_held()

    def restart(self, episodes: np.ndarray) -> None:
        """Begins these episodes, in place of those that were running."""
        self._forget_held()
        self.time_step = self._env.reset(int(self._seed), episodes)

    def render(self) -> np.ndarray:
        return self._env.render()

    def arrays(self) -> dict[str, np.ndarray]:
        pays_late = np.array(bool(self._late_pay and self._late_pay.has_happened))
        own = {"episodes": self._env.episodes, "pays_late": pays_late}
        return super().arrays() | own | self._env.arrays()

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        super().restore(saved)
        if self._late_pay:
            self._late_pay.has_happened = bool(saved.get("pays_late", False))
        self._env.restore(saved)
        self.restart(saved["episodes"])

    def act(self, time_step: TimeStep, reward: tf.Tensor) -> tuple[ByAgent, ByAgent, ByAgent]:
        state = self.policy.rewarded(_read(self._policy_state), reward)
        decision = self._decide(time_step, state, Random(self._seed, self._ticks.assign_add(1)))
        _assign(self._policy_state, decision.state)
        self._count(time_step.active)
        return decision.action, decision.extras, state

    def _ready(self) -> int:
        """How many of the held steps make the next rollout, or 0 if it needs more."""
        if self._env.spec.seats:
            return len(self._held) if self.time_step.first.all() else 0
        settled = len(self._held) - (self._late_pay.waiting if self._late_pay else 0)
        return self._length if settled >= self._length else 0

    def _step(self) -> None:
        if self.before_step:
            self.before_step()
        spec, time_step, so_far = self._env.spec, self.time_step, self.env_steps + self._held_steps
        check_time_step(spec, time_step, so_far)
        action, extras, state = self.ahead or self.compiled(time_step, self.reward)
        self.ahead, self._decided = None, self._decided + 1
        if self._is_masked:
            check_action(spec, time_step, action)
        outcome, self.time_step = self._env.step(action)
        check_outcome(spec, time_step.active, outcome, so_far)
        self.reward = outcome.reward
        self._held_steps += count_steps(time_step.active)
        self._held.append(Steps(*time_step, *outcome, extras, {}))
        self._states.append(state)
        if self._late_pay:
            self._late_pay.note(self._held)

    def _forget_held(self) -> None:
        """Steps are held, each with the policy's state before it, until a rollout takes them."""
        self._held, self._states, self._held_steps = list[Steps](), list[ByAgent](), 0
        if self._late_pay:
            self._late_pay.steps_since.clear()


class WorldCollector(Collector):
    """One compiled call for a whole unroll of a world."""

    _env: CompiledEnvironment
    resumes_mid_episode = True

    def __init__(
        self, env: CompiledEnvironment, policy: Policy, mode: Mode, length: int, compile: str
    ) -> None:
        super().__init__(env, policy, mode, length)
        if compile == "xla":
            env.require_xla()
        state = env.reset(Random(0))
        self._dtypes = {name: value.dtype for name, value in state.items()}
        self._world_state = self._carried["world_state"] = _as_variables(state)
        self.compiled, self.steps_at_once = Compiled(self.unroll, compile), length * env.copies

    def reset(self, seed: int) -> None:
        super().reset(seed)
        _assign(self._world_state, self._env.reset(Random(seed)))

    def collect(self) -> Steps:
        return self.accept(self.compiled())

    def accept(self, steps: Steps) -> Steps:
        """Checks and counts the steps that `unroll` gave."""
        check_unroll(self._env.spec, steps, self.env_steps)
        self.env_steps += len(steps.active) * self._env.copies
        return steps

    def render(self) -> np.ndarray:
        return self._env.draw({name: value.numpy()[0] for name, value in self._world_state.items()})

    def unroll(self) -> Steps:
        seed, initial_state = self._seed.read_value(), _read(self._policy_state)

        def step(carry: tuple[tf.Tensor, State, ByAgent]) -> tuple[Any, Steps]:
            tick, world_state, policy_state = carry
            random = Random(seed, tick + 1)
            time_step = self._env.time_step(world_state)
            decision = self._decide(time_step, policy_state, random)
            world_state, outcome = self._env.step(world_state, decision.action, random)
            row = Steps(*time_step, *outcome, decision.extras, {})
            policy_state = self.policy.rewarded(decision.state, outcome.reward)
            return (tick + 1, world_state, policy_state), row

        world_state = optree.tree_map(tf.cast, _read(self._world_state), self._dtypes)
        start = self._ticks.read_value(), world_state, initial_state
        carry, steps = scan(step, start, self._length)
        _assign((self._ticks, self._world_state, self._policy_state), carry)
        self._count(steps.active)
        return steps._replace(initial_state=initial_state)


def make_collector(
    env: Environment, policy: Policy, mode: Mode, length: int, compile: str, gamma: float = 1.0
) -> Collector:
    """`gamma` discounts what an agent is paid after it has left."""
    if isinstance(env, CompiledEnvironment):
        return WorldCollector(env, policy, mode, length, compile)
    assert isinstance(env, HostEnvironment)
    return HostCollector(env, policy, mode, length, compile, gamma)


def blank_steps(policy: Policy, copies: int, length: int) -> Steps:
    """Blanks in the shapes that training will collect, so that memory is claimed at the start."""
    time_step, function = _traced_step(policy, copies)
    (observation, flags, _), traced = time_step, function.structured_outputs
    decision = optree.tree_map(lambda x: np.ones(x.shape, x.dtype.as_numpy_dtype), traced)
    outcome = Outcome(observation, flags.astype(np.float32), flags, flags, flags[:, 0], {})
    row = Steps(*time_step, *outcome, decision.extras, {})
    steps = optree.tree_map(lambda x: np.broadcast_to(x, (length, *x.shape)), row)
    return steps._replace(initial_state=decision.state)


def acting_variables(policy: Policy) -> dict[str, tf.Variable]:
    """Those that exploring reads, which are all that a remote actor needs."""
    read = {id(variable) for variable in _traced_step(policy, 1)[1].variables}
    return {
        name: variable for name, variable in named_variables(policy).items() if id(variable) in read
    }


def _traced_step(policy: Policy, copies: int) -> tuple[TimeStep, Any]:
    observation = {agent.name: zeros(agent.leaves, copies) for agent in policy.spec}
    flags = np.ones((copies, len(policy.spec.players)), bool)
    time_step = TimeStep(observation, flags, flags)

    def decide() -> TeamDecision:
        state = policy.initial_state(copies, Mode.EXPLORE)
        return policy.step(optree.tree_map(tf.constant, time_step), state, Random(0), Mode.EXPLORE)

    return time_step, tf.function(decide, autograph=False).get_concrete_function()


def _as_variables(tensors: Any) -> Any:
    """With a GPU, TensorFlow keeps int32 variables on the host, where XLA cannot read them."""

    def variable(tensor: tf.Tensor) -> tf.Variable:
        wide = tf.cast(tensor, tf.int64) if tensor.dtype == tf.int32 else tensor
        return tf.Variable(wide, trainable=False)

    return optree.tree_map(variable, tensors)


def _read(variables: Any) -> Any:
    return optree.tree_map(lambda variable: variable.read_value(), variables)


def _assign(variables: Any, values: Any) -> None:
    optree.tree_map(lambda x, value: x.assign(tf.cast(value, x.dtype)), variables, values)
