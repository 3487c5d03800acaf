"""The options of PPO and MAPPO. The defaults are those of their papers."""

import dataclasses

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AdamConfig, ScheduleConfig, UnrollConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import option


@dataclasses.dataclass(frozen=True, kw_only=True)
class PPOConfig(ScheduleConfig, AdamConfig, UnrollConfig):
    """The settings of PPO, Schulman et al. 2017."""

    algorithm = "ppo"
    agent_class = "tf_agents_lite.agents.ppo.ppo:PPO"

    num_envs: int = 1
    unroll_length: int = 2_048
    adam_epsilon: float = 1e-5

    epochs: int = option(10, "Epochs of minibatch gradient steps over each rollout.", at_least=1)
    batch_size: int | None = option(
        64,
        "Environment steps in each minibatch. With none, the whole rollout is one minibatch.",
        at_least=1,
    )
    gamma: float = option(0.99, "The discount factor for future rewards.", at_least=0, at_most=1)
    gae_lambda: float = option(
        0.95, "Lambda of generalised advantage estimation (GAE).", at_least=0, at_most=1
    )
    bootstrap_at_time_limit: bool = option(
        True,
        "When a time limit truncates an episode, add the critic's value of the last observation "
        "to the return. Otherwise the return ends there, as at a terminal step.",
    )
    clip_param: float = option(
        0.2,
        "Epsilon of the clipped surrogate objective, which clips the probability ratio to 1 plus "
        "or minus this.",
        above=0,
    )
    final_clip_param: float | None = option(
        None, "The value of --clip_param after --schedule_steps, reached linearly.", at_least=0
    )
    value_clip: float | None = option(
        None,
        "Value clipping: how far a predicted value may move from its value before the update. "
        "none turns it off.",
        above=0,
    )
    huber_delta: float | None = option(
        None,
        "Use a Huber value loss, which is linear for errors beyond this. none gives the squared "
        "error.",
        above=0,
    )
    value_coeff: float = option(0.5, "The weight of the value loss.", at_least=0)
    entropy_coeff: float = option(0.0, "The weight of the entropy bonus.", at_least=0)
    normalize_advantages: bool = option(True, "Standardise the advantages of each minibatch.")
    normalize_rewards: bool = option(
        False, "Divide rewards by the running standard deviation of the discounted return."
    )
    normalize_values: bool = option(
        False,
        "Train the critic on returns that are standardised by their running mean and standard "
        "deviation.",
    )
    learning_rate: float = option(3e-4, "Adam's learning rate at the start.", at_least=0)
    final_learning_rate: float | None = option(
        None,
        "The learning rate after --schedule_steps, reached linearly. By default the rate is "
        "constant.",
        at_least=0,
    )
    clip_norm: float | None = option(
        0.5, "Clip the gradient to this global norm. none turns clipping off.", above=0
    )

    network: str = option(
        "auto",
        "The network for image observations. auto: DQN's convolutions. dense: flatten the image.",
        choices=("auto", "dense"),
    )
    hidden_sizes: tuple[int, ...] = option(
        (64, 64), "Units in each dense layer of the actor and of the critic.", at_least=1
    )
    activation: str = option(
        "tanh", "The activation function of the dense layers.", choices=("relu", "tanh")
    )
    orthogonal_init: bool = option(
        True,
        "Start the dense layers with orthogonal weights and zero biases. Otherwise both are "
        "uniform within 1 / sqrt(inputs), as in PyTorch.",
    )
    layer_norm: bool = option(False, "Add layer normalisation after each dense layer.")
    lstm_size: int = option(0, "Units in the actor's LSTM. 0 means no LSTM.", at_least=0)
    chunk_length: int | None = option(
        None,
        "With --lstm_size, the steps of backpropagation through time. By default --unroll_length, "
        "or its largest divisor that fits a minibatch.",
        at_least=1,
    )
    initial_log_std: float | None = option(
        None,
        "The Gaussian policy's log standard deviation at the start, for Box actions scaled to "
        "[-1, 1]. By default 0, or with --init_from what that run ended with.",
        at_least=-10,
        at_most=2,
        remembered=True,
        fallback=0.0,
    )
    share_networks: bool = option(False, "All agents share one actor and one critic.")
    sample_in_evaluation: bool = option(
        False, "Sample actions in evaluation. Otherwise take the likeliest action."
    )

    def validate(self) -> None:
        if self.chunk_length and not self.lstm_size:
            raise UserError("--chunk_length needs --lstm_size.")
        if self.unroll_length % self.chunk or (self.batch_size or self.chunk) < self.chunk:
            raise UserError(
                f"--chunk_length={self.chunk} must divide --unroll_length={self.unroll_length}, "
                "and be at most --batch_size."
            )

    def check_env(self, spec: EnvSpec) -> None:
        if spec.seats and self.normalize_rewards:
            raise UserError(
                "its players take turns, which --normalize_rewards does not support. Use "
                "--normalize_values."
            )
        if self.share_networks:
            spec.require_same_spaces("share_networks")

    @property
    def chunk(self) -> int:
        """The steps that stay together when a rollout is shuffled."""
        if self.chunk_length or not self.lstm_size:
            return self.chunk_length or 1
        most = min(self.unroll_length, self.batch_size or self.unroll_length)
        return next(x for x in range(most, 0, -1) if self.unroll_length % x == 0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class MAPPOConfig(PPOConfig):
    """The settings of MAPPO, Yu et al. 2022."""

    algorithm = "mappo"
    agent_class = "tf_agents_lite.agents.ppo.mappo:MAPPO"

    num_envs: int = 128
    unroll_length: int = 25
    batch_size: int | None = None
    bootstrap_at_time_limit: bool = False
    learning_rate: float = 7e-4
    entropy_coeff: float = 0.01
    value_clip: float | None = 0.2
    huber_delta: float | None = 10.0
    normalize_values: bool = True
    clip_norm: float | None = 10.0
    layer_norm: bool = True

    use_state: bool = option(
        True,
        "Give the centralised critic the environment's state(), if it has one. Otherwise the "
        "critic gets every agent's observation.",
    )

    def check_env(self, spec: EnvSpec) -> None:
        spec.require_simultaneous()
        super().check_env(spec)

    def most_agents(self) -> int:
        return 64  # Shared networks or not, each critic reads every agent.

    @property
    def reads_state(self) -> bool:
        return self.use_state
