"""The networks of a MADDPG or MATD3 team, and the form of its actions."""

import functools
from typing import Any

import keras
import tensorflow as tf

from tf_agents_lite.agents.maddpg.config import TeamConfig
from tf_agents_lite.agents.maddpg.ensembles import CHOSEN, SubPolicies
from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.interface.variables import Stateful
from tf_agents_lite.networks import layers
from tf_agents_lite.networks.actions import Actions
from tf_agents_lite.networks.inputs import Inputs
from tf_agents_lite.networks.optimizers import Adam
from tf_agents_lite.networks.source import Networks


class RelaxedActions(Actions):
    """An action as one differentiable vector: each head's softmax, then the continuous part."""

    def __init__(self, spec: AgentSpec, gaussian: bool) -> None:
        super().__init__(spec)
        self.squashed = bool(self.size) and not gaussian
        self.width = self.heads.total + self.size
        self.output_size = self.width + (0 if self.squashed else self.size)

    def draw(self, output: tf.Tensor, mask: tf.Tensor | None, random: Random | None) -> tf.Tensor:
        """The action for an actor's output; without `random`, the noiseless one."""
        logits, continuous = self.split(output)
        parts = []
        if self.heads.total:
            if random is not None:
                logits += random.gumbel(shape_of(logits))
            soft = tf.nn.softmax(self.heads.logits(logits, mask))
            if not self.spec.soft_actions:  # The argmax, with the softmax's gradient.
                hard = tf.one_hot(tf.argmax(soft, -1), self.heads.width)
                soft = hard + (soft - tf.stop_gradient(soft))
            parts.append(self.heads.unpad(soft))
        if self.squashed:
            parts.append(tf.tanh(continuous))
        elif self.size:
            mean, log_deviation = tf.split(continuous, 2, -1)
            noise = 0 if random is None else tf.exp(log_deviation) * random.normal(shape_of(mean))
            parts.append(mean + noise)
        return tf.concat(parts, -1)

    def split(self, vector: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return vector[..., : self.heads.total], vector[..., self.heads.total :]

    def clipped(self, vector: tf.Tensor) -> tf.Tensor:
        """Brings a squashed action back within its bounds."""
        if not self.squashed:
            return vector
        soft, continuous = self.split(vector)
        return tf.concat([soft, tf.clip_by_value(continuous, -1.0, 1.0)], -1)

    def vector_to_env(self, vector: tf.Tensor) -> Leaves:
        if self.spec.soft_actions:
            return {ACTION: vector}
        soft, continuous = self.split(vector)
        chosen = self.heads.best(soft) if self.heads.total else None
        return self.to_env(chosen, self.from_unit(continuous))

    def vector_from_env(self, action: Leaves) -> tf.Tensor:
        if self.spec.soft_actions:
            return action[ACTION]
        chosen, continuous = self.from_env(action)
        parts = [] if chosen is None else [self.heads.one_hot(chosen)]
        return tf.concat(parts + ([] if continuous is None else [self.to_unit(continuous)]), -1)


class Member(Stateful):
    """An `actor`, a list of `critics`, and a target for each. An actor has `k` sub-policies.

    A critic's input joins the observations, and then the actions, of the agents that it sees.
    """

    def __init__(
        self, config: TeamConfig, name: str, networks: Networks, sizes: tuple[int, int, int], k: int
    ) -> None:
        """`sizes` are the actor's input and output, and the critic's input."""

        def build(role: str, inputs: int, outputs: int) -> keras.Model:
            mlp = layers.pytorch_mlp if config.from_pytorch else layers.mlp
            default = functools.partial(mlp, [inputs], config.hidden_sizes, outputs)
            return networks.build(role, name, default, [(inputs,)], outputs)

        def adam(network: keras.Model) -> Adam:
            rate, clip = config.learning_rate, config.clip_norm
            return Adam([network], rate, config, clip, True, config.from_pytorch)

        actors = [build("actor", sizes[0], sizes[1]) for _ in range(k)]
        self.critics = [build("critic", sizes[2], 1) for _ in range(config.critic_count)]
        copies = [networks.copy(x, config.copy_targets_at_start) for x in (*actors, *self.critics)]
        self.actor, self.target_actor = (
            x[0] if k == 1 else SubPolicies(x) for x in (actors, copies[:k])
        )
        self.target_critics = copies[k:]
        self.actor_optimizer = adam(self.actor)
        self.critic_optimizers = [adam(critic) for critic in self.critics]

    def targets(self) -> list[tuple[keras.Model, keras.Model]]:
        """Each target network with the network that it follows."""
        critics = zip(self.target_critics, self.critics, strict=True)
        return [(self.target_actor, self.actor), *critics]


class Team:
    """Each agent's `inputs`, `actions` and `members`, and the agents `seen` by its critic."""

    def __init__(self, config: TeamConfig, spec: EnvSpec, networks: Networks) -> None:
        self.actions = {agent.name: RelaxedActions(agent, config.gaussian_actor) for agent in spec}
        self.seen: dict[str, tuple[str, ...]] = {}
        self.inputs: dict[str, Inputs] = {}
        self.members: dict[str, Member] = {}
        local = spec.select(config.local_critic, "local_critic")
        ensembles = spec.select(config.ensemble_agents, "ensemble_agents")
        self.sub_policies = {j: config.ensemble_size if j in ensembles else 1 for j in spec.names}
        kinds = {j: (j in local, self.sub_policies[j]) for j in spec.names}

        def owner(agent: AgentSpec) -> str:
            """The first agent that has this one's networks."""
            alike = (x for x in spec if kinds[x.name] == kinds[agent.name])
            first = next(x for x in alike if x.same_spaces(agent))
            return first.name if config.share_networks else agent.name

        for agent in spec:
            own = Inputs(agent.features, config.normalize_observations)
            self.inputs[agent.name] = self.inputs.get(owner(agent), own)
        for agent in spec:
            name, first = agent.name, owner(agent)
            # A shared critic finds the agent that it judges in the same place each time.
            swapped = tuple({name: first, first: name}.get(other, other) for other in spec.names)
            seen = self.seen[name] = (name,) if name in local else swapped
            joint = sum(self.inputs[other].size + self.actions[other].width for other in seen)
            sizes = self.inputs[name].size, self.actions[name].output_size, joint
            self.members[name] = self.members.get(first) or Member(
                config, name, networks, sizes, self.sub_policies[name]
            )

    def actor_input(self, name: str, observation: Leaves) -> Any:
        features = self.inputs[name](observation)
        if self.sub_policies[name] == 1:
            return features
        return [features, observation[CHOSEN]]

    def with_action(self, name: str, x_and_a: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        """The input of the agent's critic, with another action of its own."""
        later = self.seen[name][self.seen[name].index(name) :]
        start = x_and_a.shape[1] - sum(self.actions[other].width for other in later)
        before, _, after = tf.split(x_and_a, [start, action.shape[1], -1], 1)
        return tf.concat([before, action, after], 1)
