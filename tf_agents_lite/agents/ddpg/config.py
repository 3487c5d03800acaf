"""DDPG's options."""

import dataclasses

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import (
    AdamConfig,
    NoiseConfig,
    PrioritizedReplayConfig,
    ScheduleConfig,
)
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import option


@dataclasses.dataclass(frozen=True, kw_only=True)
class DDPGConfig(ScheduleConfig, AdamConfig, NoiseConfig, PrioritizedReplayConfig):
    algorithm = "ddpg"
    agent_class = "tf_agents_lite.agents.ddpg.ddpg:DDPG"

    hidden_sizes: tuple[int, ...] = option(
        (256, 256), "Widths of the hidden layers of actor and critic.", at_least=1
    )
    critic_action_layer: int = option(
        0, "The critic's layer, counted from 0, at which the action joins.", at_least=0
    )
    actor_learning_rate: float = option(1e-3, "Adam's step size for the actor.", at_least=0)
    critic_learning_rate: float = option(1e-3, "Adam's step size for the critic.", at_least=0)
    final_learning_rate_share: float = option(
        1.0, "The share of both step sizes that is left after --schedule_steps.", at_least=0
    )
    clip_norm: float | None = option(None, "The largest norm of a gradient.", above=0)
    clip_per_tensor: bool = option(False, "Clip each tensor's norm, not each network's.")
    encoder: str = option(
        "auto",
        "The learned encoding that actor and critic share. auto is conv for images and none "
        "otherwise; learned is conv for images and dense otherwise.",
        choices=("auto", "learned", "dense", "conv", "none"),
    )
    encoder_filters: tuple[int, ...] = option(
        (32, 64, 64), "Filters of the encoder's 8x8, 4x4 and 3x3 convolutions.", at_least=1
    )
    encoder_sizes: tuple[int, ...] = option(
        (512, 20), "Widths of the encoder's dense layers; the last is the code.", at_least=1
    )
    freeze_encoder: bool = option(False, "Leave the encoder at its first weights, as a baseline.")
    gaussian_actor: bool = option(
        False, "The actor gives a mean and a log-deviation, and explores by sampling."
    )
    output_penalty: float = option(
        0.0, "Weight of the actor's mean squared output, before the tanh.", at_least=0
    )
    share_networks: bool = option(False, "Several agents use one set of networks and one replay.")

    def validate(self) -> None:
        super().validate()
        if self.critic_action_layer > len(self.hidden_sizes):
            raise UserError("--critic_action_layer is beyond the layers of --hidden_sizes.")
        if not self.encoder_sizes or not 1 <= len(self.encoder_filters) <= 3:
            raise UserError("--encoder_sizes needs a width, and --encoder_filters one to three.")

    def check_env(self, spec: EnvSpec) -> None:
        spec.require_simultaneous()
        for agent in spec:
            agent.require_continuous()
            agent.require_bounds()
        if self.share_networks:
            spec.require_same_spaces("share_networks")

    @property
    def pools_agents(self) -> bool:
        return self.share_networks
