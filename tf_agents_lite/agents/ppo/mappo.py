"""MAPPO (Yu et al. 2022, arXiv 2103.01955): PPO with a critic that sees the whole team.

Each actor still sees its own observation alone. The paper's other changes are options of PPO,
which MAPPO's defaults switch on: value normalisation, value clipping and a Huber loss.
"""

import re

import tensorflow as tf

from tf_agents_lite.agents.ppo.config import MAPPOConfig
from tf_agents_lite.agents.ppo.ppo import PPO
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.agent import Critic
from tf_agents_lite.interface.spaces import LeafSpaces, Leaves
from tf_agents_lite.interface.specs import HIDDEN, AgentSpec
from tf_agents_lite.interface.steps import ByAgent


class MAPPO(PPO):
    config: MAPPOConfig

    def parts(self, name: str) -> list[tuple[str, str]]:
        """The agent and the leaf of each of a critic's inputs. Its own agent's come first."""
        first = self.spec.agents[0]
        if first.hidden is not None:  # The environment's state() comes with the first agent.
            return [*((name, leaf) for leaf in self.spec[name].features), (first.name, HIDDEN)]
        team = sorted(self.spec, key=lambda agent: agent.name != name)
        return [(agent.name, leaf) for agent in team for leaf in agent.features]

    def critic_spaces(self, agent: AgentSpec) -> LeafSpaces:
        parts = enumerate(self.parts(agent.name))
        return {f"{n}_{leaf}": self.spec[whose].leaves[leaf] for n, (whose, leaf) in parts}

    def critic_view(self, name: str, observation: ByAgent) -> Leaves:
        parts = enumerate(self.parts(name))
        return {f"{n}_{leaf}": observation[whose][leaf] for n, (whose, leaf) in parts}

    def state_value(
        self, name: str, observation: ByAgent, action: ByAgent, state: Leaves
    ) -> tf.Tensor:
        if self.spec.agents[0].hidden is not None:
            raise UserError(
                "This critic needs the environment's state(), which agent.value() does not take. "
                "Export it with --with_critic, or train with --nouse_state."
            )
        return self.estimate(name, observation[name], self.critic_view(name, observation), state)

    def exported_critic(self, agent: str) -> Critic:
        """Takes each seen agent's observation as AGENT_LEAF, and any state() as `env_state`."""

        def key(whose: str, leaf: str) -> str:
            return "env_state" if leaf == HIDDEN else re.sub(r"\W", "_", f"{whose}_{leaf}")

        def value(inputs: Leaves) -> tf.Tensor:
            given: ByAgent = {}
            for whose, leaf in parts:
                given.setdefault(whose, {})[leaf] = inputs[key(whose, leaf)]
            state = {name: inputs[f"state_{name}"] for name in sizes}
            return self.estimate(agent, given[agent], self.critic_view(agent, given), state)

        parts, sizes = self.parts(agent), self.networks[agent].state_sizes
        inputs = {key(whose, leaf): self.spec[whose].leaves[leaf] for whose, leaf in parts}
        return Critic(inputs, value, sizes)
