"""The options of the V-trace family."""

import dataclasses
from typing import TypeGuard

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AdamConfig, ScheduleConfig, UnrollConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import option

ATARI_NETWORKS = ("shallow", "deep", "small")


@dataclasses.dataclass(frozen=True, kw_only=True)
class VTraceConfig(ScheduleConfig, AdamConfig, UnrollConfig):
    num_envs: int = 4
    gamma: float = option(0.99, "The discount factor for future rewards.", at_least=0, at_most=1)
    vtrace: bool = option(
        True, "Apply V-trace's off-policy correction. Without it, every importance weight is 1."
    )
    clip_rho: float | None = option(
        1.0,
        "V-trace's rho bar: the cap on the importance weights in the value targets. none means no "
        "cap.",
        above=0,
    )
    clip_pg_rho: float | None = option(
        1.0,
        "The cap on V-trace's importance weights in the policy gradient. none means no cap.",
        above=0,
    )
    trace_lambda: float = option(
        1.0, "V-trace's lambda, which shortens the trace as in TD(lambda).", at_least=0, at_most=1
    )
    normalize_advantages: bool = option(False, "Standardise the advantages of each batch.")
    clip_rewards: bool = option(
        False, "Train on rewards clipped to [-1, 1]. Logged returns are not clipped."
    )
    reward_scale: float = option(
        1.0, "Train on rewards multiplied by this. Logged returns are not scaled.", above=0
    )
    value_coeff: float = option(0.5, "The weight of the value loss.", at_least=0)
    entropy_coeff: float = option(0.01, "The weight of the entropy bonus at the start.", at_least=0)
    final_entropy_coeff: float | None = option(
        None,
        "The value of --entropy_coeff after --schedule_steps, reached linearly. By default it is "
        "constant.",
        at_least=0,
    )
    average_heads: bool = option(
        False,
        "For an action with several parts, average the entropy and the KL divergence over the "
        "parts. Otherwise they are summed.",
    )

    optimizer: str = option(
        "adam",
        "The optimizer. Both follow TensorFlow 1's formulas, as the original code does.",
        choices=("adam", "rmsprop"),
    )
    learning_rate: float = option(1e-3, "The optimizer's learning rate at the start.", at_least=0)
    final_learning_rate: float | None = option(
        None,
        "The learning rate after --schedule_steps, reached linearly. By default there is no "
        "linear decay.",
        at_least=0,
    )
    learning_rate_decay: float = option(
        1.0,
        "Exponential decay: the factor by which the learning rate shrinks over each million "
        "environment steps.",
        above=0,
        at_most=1,
    )
    rmsprop_decay: float = option(
        0.99,
        "The decay rate of RMSProp's running mean of squared gradients.",
        at_least=0,
        at_most=1,
    )
    rmsprop_epsilon: float = option(
        0.01, "The constant that RMSProp adds inside its square root, epsilon.", above=0
    )
    clip_norm: float | None = option(
        40.0, "Clip the gradient to this global norm. none turns clipping off.", above=0
    )

    network: str = option(
        "auto",
        "The network for image observations. shallow and deep: the IMPALA paper's. small: RLlib's "
        "for 42x42 frames. pointwise: six 1x1 filters. dense: flatten the image. auto: shallow "
        "for images.",
        choices=("auto", "dense", *ATARI_NETWORKS, "pointwise"),
    )
    hidden_sizes: tuple[int, ...] = option(
        (),
        "Units in each dense layer. By default 256 after --network=shallow, deep or small, and "
        "otherwise 64,64.",
        at_least=1,
    )
    activation: str = option(
        "relu", "The activation function of the dense layers.", choices=("relu", "tanh")
    )
    normalize_images: bool = option(
        False,
        "Standardise each pixel by its running mean and standard deviation, so that what moves "
        "stands out from the background. These statistics are part of checkpoints and of the "
        "export.",
    )
    lstm_size: int = option(
        0, "Units in an LSTM after the dense layers. 0 means no LSTM.", at_least=0
    )
    lstm_feedback: bool = option(
        False, "Give the LSTM the previous action and reward as extra inputs."
    )
    separate_value: bool = option(
        False, "Give the value function its own dense layers. Otherwise it shares the policy's."
    )
    share_networks: bool = option(False, "All agents share one policy and one value function.")
    sample_in_evaluation: bool = option(
        False,
        "Sample actions in evaluation, as is usual on Atari. Otherwise take the likeliest action.",
    )

    def validate(self) -> None:
        if self.lstm_feedback and not self.lstm_size:
            raise UserError("--lstm_feedback needs --lstm_size.")
        if self.separate_value and self.lstm_size:
            raise UserError(
                "--separate_value cannot be combined with --lstm_size, since the policy and the "
                "value function share the LSTM."
            )

    def check_env(self, spec: EnvSpec) -> None:
        spec.require_simultaneous()
        if self.share_networks:
            spec.require_same_spaces("share_networks")

    def compile_mode(self, chosen: str | None, agents: int = 1) -> str:
        # On images of Atari's size, oneDNN's convolutions are faster than XLA's.
        return chosen or ("graph" if self.network in ATARI_NETWORKS else "xla")

    def default_threads(self) -> int:
        return 0 if self.network in ATARI_NETWORKS else 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class PredictiveConfig(VTraceConfig):
    cpc: bool = option(False, "Add the auxiliary loss of contrastive predictive coding (CPC).")
    cpc_coeff: float = option(
        10.0, "With --cpc, the weight of the contrastive predictive coding loss.", at_least=0
    )
    cpc_horizon: int = option(
        20, "With --cpc, how many environment steps ahead the network predicts.", at_least=1
    )
    cpc_code_size: int = option(
        64, "With --cpc, the size of the embeddings that are contrasted.", at_least=1
    )
    mask_extra_terms: bool = option(
        True,
        "The CPC and communication losses skip padded steps, and CPC stops at an episode's end. "
        "The original code does neither.",
    )

    def validate(self) -> None:
        super().validate()
        if self.cpc and self.cpc_horizon >= self.unroll_length:
            raise UserError(
                f"--cpc_horizon={self.cpc_horizon} reaches beyond the rollout. It must be below "
                f"--unroll_length={self.unroll_length}."
            )
        if self.cpc and self.num_envs < 2:
            raise UserError(
                "--cpc needs --num_envs of 2 or more, since the other environments supply its "
                "negative samples."
            )


def uses_cpc(config: VTraceConfig) -> TypeGuard[PredictiveConfig]:
    return isinstance(config, PredictiveConfig) and config.cpc


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImpalaConfig(PredictiveConfig):
    """The settings of IMPALA, Espeholt et al. 2018."""

    algorithm = "impala"
    agent_class = "tf_agents_lite.agents.vtrace.impala:Impala"


@dataclasses.dataclass(frozen=True, kw_only=True)
class SurrogateConfig(VTraceConfig):
    clip_param: float = option(
        0.3,
        "Epsilon of the clipped surrogate objective, which clips the probability ratio to 1 plus "
        "or minus this.",
        above=0,
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class APPOConfig(SurrogateConfig):
    """The settings of APPO: IMPALA with PPO's clipped surrogate objective."""

    algorithm = "appo"
    agent_class = "tf_agents_lite.agents.vtrace.appo:APPO"


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImpactConfig(SurrogateConfig):
    """The settings of IMPACT, Luo et al. 2020."""

    algorithm = "impact"
    agent_class = "tf_agents_lite.agents.vtrace.impact:Impact"

    ring_size: int = option(
        4, "The size of IMPACT's circular buffer in batches, N in the paper.", at_least=1
    )
    batch_uses: int = option(
        2, "Gradient steps on each batch of the circular buffer, K in the paper.", at_least=1
    )
    kl_loss: bool = option(
        False, "Add a penalty on the KL divergence from the target policy, with an adaptive weight."
    )
    kl_coeff: float = option(
        1.0, "With --kl_loss, the weight of the KL penalty at the start.", at_least=0
    )
    kl_target: float = option(
        0.01,
        "With --kl_loss, the KL divergence in nats that the adaptive weight aims for.",
        above=0,
    )

    @property
    def ring(self) -> tuple[int, int]:
        return self.ring_size, self.batch_uses


@dataclasses.dataclass(frozen=True, kw_only=True)
class CommImpalaConfig(PredictiveConfig):
    """The settings of IMPALA with the communication biases of Eccles et al. 2019."""

    algorithm = "comm_impala"
    agent_class = "tf_agents_lite.agents.vtrace.comm_impala:CommImpala"

    learning_rate: float = 3e-3
    entropy_coeff: float = 0.05
    message_entropy_coeff: float = option(
        0.0, "The weight of the entropy bonus on messages.", at_least=0
    )
    sender_bias: bool = option(
        True, "Add the positive signalling loss for each agent that sends messages."
    )
    sender_bias_coeff: float = option(
        1.0, "With --sender_bias, the weight of the positive signalling loss.", at_least=0
    )
    sender_lambda: float = option(
        0.3,
        "Within the positive signalling loss, the weight of the term that pulls each message's "
        "entropy to --message_entropy_target.",
        at_least=0,
    )
    message_entropy_target: float = option(
        1.0, "The entropy in nats that positive signalling wants each message to have.", at_least=0
    )
    receiver_bias: bool = option(
        True, "Add the positive listening loss for each agent that receives messages."
    )
    no_message_fit_coeff: float = option(
        0.001,
        "With --receiver_bias, the weight of the cross-entropy loss that trains the no-message "
        "policy to predict the listener's policy.",
        at_least=0,
    )
    listening_coeff: float = option(
        0.01,
        "With --receiver_bias, the weight of the bonus for the L1 distance between the listener's "
        "policy and the no-message policy.",
        at_least=0,
    )

    def check_env(self, spec: EnvSpec) -> None:
        super().check_env(spec)
        for agent in spec:
            if agent.continuous_size:
                raise agent.refuse("has continuous actions, and only discrete ones are supported")
        if (self.sender_bias or self.receiver_bias) and not any(agent.speaks for agent in spec):
            raise UserError(
                "it has no message channel. Add one with --channel_size, or train without one "
                "with --nosender_bias --noreceiver_bias."
            )
