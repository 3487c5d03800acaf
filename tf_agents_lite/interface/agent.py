"""The agent: networks, a policy over them, and one update."""

import abc
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import keras
import tensorflow as tf

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.acting import Acting, Given
from tf_agents_lite.interface.policy import Policy
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import LeafSpaces, Leaves
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.interface.steps import ByAgent, Steps
from tf_agents_lite.interface.variables import Stateful, named_models

T = TypeVar("T")
Metrics = dict[str, tf.Tensor]  # Scalars.


class Update(NamedTuple):
    """What `Agent.update` returns.

    Attributes:
        metrics: Every loss and gradient norm, as scalars in the order computed. Each is logged,
            and stops the run if it is not finite.
        priorities: Each transition's new priority, [B], for prioritised replay.
    """

    metrics: Metrics
    priorities: tf.Tensor | None = None


class Critic(NamedTuple):
    """A critic as an export shows it."""

    inputs: LeafSpaces
    value: Callable[[Leaves], tf.Tensor]
    state_sizes: dict[str, int] = {}  # noqa: RUF012


class Agent(Stateful, abc.ABC):
    """An algorithm's networks, its policy and its update.

    A subclass is built as `cls(config, spec, networks)`, and must set `policy`.
    """

    policy: Policy
    # Optional: the critic's Q for each step, [T, B, N], which evaluation sets beside the return.
    estimate_returns: Callable[[Steps], tf.Tensor] | None = None
    # Optional: scalars about an unroll of evaluation, which are averaged into the score.
    probe: Callable[[Steps], Metrics] | None = None
    table_period = 0  # Updates between printings of `tables`, before and after one.

    def __init__(self, config: Any, spec: EnvSpec) -> None:
        self.config, self.spec = config, spec
        # The learner advances it just before each update, so the first update sees 1.
        self.train_steps = tf.Variable(0, dtype=tf.int64, trainable=False)

    @abc.abstractmethod
    def update(self, batch: Any, random: Random) -> Update:
        """One plain GradientTape step. The learner compiles it, checks it and counts it."""

    def act(
        self,
        observation: Any,
        info: Any = None,
        *,
        reward: Any = None,
        player: str | None = None,
        deterministic: bool | None = None,
        soft_actions: bool = False,
    ) -> Any:
        """Takes what one environment gives, and returns what it takes. `reset` starts an episode.

        Args:
            observation: For a team, a dict by agent, or a tuple.
            info: Needed where the action mask is in it.
            reward: That of the step before, for a policy with --lstm_feedback.
            player: Who is to move in a turn-based game, for a recurrent policy.
            deterministic: Whether to take the likeliest action. By default, as evaluation does.
            soft_actions: Gives probability vectors, as `parallel_env` then takes them.
        """
        given = Given(observation, info, reward, player)
        return self._at_one_env.act(given, deterministic, soft_actions)

    def reset(self, seed: int | None = None) -> None:
        """Clears the recurrent state of `act`. A seed also restarts its sampling."""
        self._at_one_env.reset(seed)

    def value(
        self, observation: Any, info: Any = None, *, reward: Any = None, player: str | None = None
    ) -> Any:
        """The critic's estimate of the return from here on: a number, or one for each agent."""
        return self._at_one_env.value(Given(observation, info, reward, player))

    def models(self, agent: str | None = None) -> dict[str, keras.Layer]:
        """The Keras models and layers of one agent, by default the first, by their names."""
        return named_models(self, self.spec[agent or self.spec.names[0]].name, self.spec.names)

    def state_value(
        self, name: str, observation: ByAgent, action: ByAgent, state: Leaves
    ) -> tf.Tensor:
        """For `value`: [B], given everyone's greedy action. By default the exported critic's."""
        carried = {f"state_{key}": x for key, x in state.items()}
        return self.exported_critic(name).value(observation[name] | action[name] | carried)

    def given_weights(self) -> list[keras.Variable]:
        """Those whose first value the user has set by a flag, which --init_from leaves alone."""
        return []

    def exported_critic(self, agent: str) -> Critic:
        raise UserError("This algorithm has no critic to export.")

    def tables(self, batch: Any) -> dict[str, tf.Tensor]:
        """Titled values for the batch, [rows, actions]."""
        return {}

    def every(self, period: int) -> tf.Tensor:
        """Whether this update's number is a multiple of the period."""
        return tf.equal(self.train_steps % period, 0)

    def per_agent(self, build: Callable[[AgentSpec], T], shared: bool) -> dict[str, T]:
        """What `build` makes, for each agent or once for them all."""
        if shared:
            return dict.fromkeys(self.spec.names, build(self.spec.agents[0]))
        return {agent.name: build(agent) for agent in self.spec}

    def labelled(self, agent: str, **metrics: tf.Tensor) -> Metrics:
        """Metrics as `NAME/AGENT` where there are several agents."""
        suffix = f"/{agent}" if agent and len(self.spec.agents) > 1 else ""
        return {name + suffix: value for name, value in metrics.items()}

    @functools.cached_property
    def _at_one_env(self) -> Acting:
        return Acting(self)
