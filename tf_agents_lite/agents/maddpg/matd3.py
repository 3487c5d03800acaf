"""MATD3 (Ackermann et al. 2019, arXiv 1910.01465): MADDPG with three changes.

They keep Q from being overestimated. With one agent it is TD3 (Fujimoto et al. 2018).
"""

import tensorflow as tf

from tf_agents_lite.agents.maddpg.config import MATD3Config
from tf_agents_lite.agents.maddpg.maddpg import MADDPG
from tf_agents_lite.interface.agent import Metrics
from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import Transition
from tf_agents_lite.losses.td import td_target
from tf_agents_lite.networks.source import Networks
from tf_agents_lite.networks.targets import move_target


class MATD3(MADDPG):
    config: MATD3Config

    def __init__(self, config: MATD3Config, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec, networks)
        # An update in which the actor rests reports the loss and the norm of its last step.
        self.last_actor_step = {name: tf.Variable([0.0, 0.0], False) for name in spec.names}

    def learn(
        self, name: str, own: Transition, x_and_a: tf.Tensor, after: tf.Tensor, random: Random
    ) -> Metrics:
        config, member, metrics = self.config, self.networks[name], Metrics()

        # First change: two critics regress on y = r_i + gamma min(Q'_i1, Q'_i2).
        q_next = tf.minimum(*(target(after)[:, 0] for target in member.target_critics))
        y = td_target(own.reward, own.terminal & config.terminal_mask, q_next, config.gamma)
        for index, critic in enumerate(("critic_1", "critic_2")):
            loss, norm = self.critic_step(name, index, own, x_and_a, y)
            metrics |= {f"{critic}_loss": loss, f"{critic}_gradient_norm": norm}

        # Second change: the actor, and the targets, move only at every d-th update.
        last = self.last_actor_step[name]
        actor = tf.cond(
            self.every(config.policy_delay),
            lambda: tf.stack(self.actor_step(name, own, x_and_a, random)),
            last.read_value,
        )
        last.assign(actor)
        due = self.every(config.target_update_period or config.policy_delay)
        for target, online in member.targets():
            move_target(target, online, config.tau, due)
        return metrics | {"actor_loss": actor[0], "actor_gradient_norm": actor[1]}

    def target_action(self, name: str, o_next: Leaves, random: Random) -> tf.Tensor:
        """Third change: a'_j = mu'_j(o'_j) + clip(N(0, sigma), -c, c)."""
        action = super().target_action(name, o_next, random)
        sigma, c = self.config.smoothing_std, self.config.smoothing_clip
        if not sigma:
            return action
        noise = tf.clip_by_value(sigma * random.normal(shape_of(action)), -c, c)
        return self._team.actions[name].clipped(action + noise)
