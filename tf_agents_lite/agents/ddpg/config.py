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
    """The settings of DDPG, Lillicrap et al. 2016."""

    algorithm = "ddpg"
    agent_class = "tf_agents_lite.agents.ddpg.ddpg:DDPG"

    hidden_sizes: tuple[int, ...] = option(
        (256, 256), "Units in each hidden layer of the actor and of the critic.", at_least=1
    )
    critic_action_layer: int = option(
        0,
        "The index of the critic's layer that takes the action as an extra input. 0 is the first "
        "layer.",
        at_least=0,
    )
    actor_learning_rate: float = option(1e-3, "Adam's learning rate for the actor.", at_least=0)
    critic_learning_rate: float = option(1e-3, "Adam's learning rate for the critic.", at_least=0)
    final_learning_rate_share: float = option(
        1.0,
        "The fraction of both learning rates that is left after --schedule_steps, reached "
        "linearly. 1 keeps them constant.",
        at_least=0,
    )
    clip_norm: float | None = option(
        None, "Clip each network's gradient to this global norm. none turns clipping off.", above=0
    )
    clip_per_tensor: bool = option(
        False, "Apply --clip_norm to each weight tensor's gradient, and not to a whole network's."
    )
    encoder: str = option(
        "auto",
        "The observation encoder that the actor and the critic share. auto: conv for images, "
        "otherwise none. learned: conv for images, otherwise dense.",
        choices=("auto", "learned", "dense", "conv", "none"),
    )
    encoder_filters: tuple[int, ...] = option(
        (32, 64, 64),
        "The numbers of filters in the image encoder's 8x8, 4x4 and 3x3 convolutions.",
        at_least=1,
    )
    encoder_sizes: tuple[int, ...] = option(
        (512, 20),
        "Units in each dense layer of the encoder. The last is the size of its output.",
        at_least=1,
    )
    freeze_encoder: bool = option(
        False, "Keep the encoder at its random initial weights, as a baseline."
    )
    gaussian_actor: bool = option(
        False,
        "Use a Gaussian actor, which outputs a mean and a log standard deviation and explores by "
        "sampling.",
    )
    output_penalty: float = option(
        0.0,
        "The weight of a penalty on the actor's mean squared output before its tanh.",
        at_least=0,
    )
    share_networks: bool = option(
        False, "All agents share one set of networks and one replay buffer."
    )

    def validate(self) -> None:
        super().validate()
        if self.critic_action_layer > len(self.hidden_sizes):
            raise UserError(
                "--critic_action_layer may be at most the number of layers in --hidden_sizes."
            )
        if not self.encoder_sizes or not 1 <= len(self.encoder_filters) <= 3:
            raise UserError(
                "--encoder_sizes needs at least one layer, and --encoder_filters one to three "
                "layers."
            )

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
