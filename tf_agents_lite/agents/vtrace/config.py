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
    gamma: float = option(0.99, "The discount.", at_least=0, at_most=1)
    vtrace: bool = option(True, "Correct for the actor's lag. Without it every ratio counts as 1.")
    clip_rho: float | None = option(1.0, "The cap on the ratio in value targets.", above=0)
    clip_pg_rho: float | None = option(1.0, "The cap on the ratio in advantages.", above=0)
    trace_lambda: float = option(1.0, "Scales the trace, as in TD(lambda).", at_least=0, at_most=1)
    normalize_advantages: bool = option(False, "Standardise each batch's advantages.")
    clip_rewards: bool = option(False, "Learn from rewards clipped to 1 in size. Scores are not.")
    reward_scale: float = option(1.0, "Multiplies the rewards that are learned from.", above=0)
    value_coeff: float = option(0.5, "Weight of the value loss.", at_least=0)
    entropy_coeff: float = option(0.01, "Weight of the entropy bonus.", at_least=0)
    final_entropy_coeff: float | None = option(
        None, "That weight after --schedule_steps, reached linearly.", at_least=0
    )
    average_heads: bool = option(False, "Average entropy and KL over an action's heads; not sum.")

    optimizer: str = option("adam", "In TensorFlow 1's form.", choices=("adam", "rmsprop"))
    learning_rate: float = option(5e-4, "The optimizer's first step size.", at_least=0)
    final_learning_rate: float | None = option(
        None, "The step size after --schedule_steps, reached linearly.", at_least=0
    )
    learning_rate_decay: float = option(
        1.0, "Multiplies the step size over each million environment steps.", above=0, at_most=1
    )
    rmsprop_decay: float = option(0.99, "Decay of RMSProp's mean square.", at_least=0, at_most=1)
    rmsprop_epsilon: float = option(0.01, "RMSProp's epsilon, inside the root.", above=0)
    clip_norm: float | None = option(40.0, "The largest global norm of the gradient.", above=0)

    network: str = option(
        "auto",
        "The network for images: dense layers alone, the IMPALA paper's shallow or deep network, "
        "RLlib's small one for 42x42 frames, or six 1x1 filters. auto is shallow for images.",
        choices=("auto", "dense", *ATARI_NETWORKS, "pointwise"),
    )
    hidden_sizes: tuple[int, ...] = option(
        (),
        "Widths of the dense layers. By default 256 after shallow, deep or small, else 64,64.",
        at_least=1,
    )
    activation: str = option("relu", "Of the dense layers.", choices=("relu", "tanh"))
    lstm_size: int = option(0, "Width of an LSTM after the dense layers; 0 is none.", at_least=0)
    lstm_feedback: bool = option(False, "The LSTM also sees the last action and reward.")
    separate_value: bool = option(False, "The value has dense layers of its own.")
    share_networks: bool = option(False, "Several agents use one policy.")
    sample_in_evaluation: bool = option(False, "Evaluate by sampling, as on Atari; not greedily.")

    def validate(self) -> None:
        if self.lstm_feedback and not self.lstm_size:
            raise UserError("--lstm_feedback needs --lstm_size.")
        if self.separate_value and self.lstm_size:
            raise UserError("--separate_value does not go with --lstm_size, which both heads read.")

    def check_env(self, spec: EnvSpec) -> None:
        spec.require_simultaneous()
        if self.share_networks:
            spec.require_same_spaces("share_networks")

    def compile_mode(self, chosen: str | None) -> str:
        # On images of Atari's size, oneDNN's convolutions are faster than XLA's.
        return chosen or ("graph" if self.network in ATARI_NETWORKS else "xla")

    def default_threads(self) -> int:
        return 0 if self.network in ATARI_NETWORKS else 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class PredictiveConfig(VTraceConfig):
    cpc: bool = option(False, "Add contrastive predictive coding.")
    cpc_coeff: float = option(10.0, "Its weight.", at_least=0)
    cpc_horizon: int = option(20, "The steps ahead that it predicts.", at_least=1)
    cpc_code_size: int = option(64, "The width of its codes.", at_least=1)
    mask_extra_terms: bool = option(
        True, "CPC and the biases skip padding and stop at an episode's end. The source's do not."
    )

    def validate(self) -> None:
        super().validate()
        if self.cpc and self.cpc_horizon >= self.unroll_length:
            raise UserError(
                f"--cpc_horizon={self.cpc_horizon} reaches beyond the unroll. It must be below "
                f"--unroll_length={self.unroll_length}."
            )
        if self.cpc and self.num_envs < 2:
            raise UserError("--cpc needs --num_envs of 2 or more: the others are its negatives.")


def uses_cpc(config: VTraceConfig) -> TypeGuard[PredictiveConfig]:
    return isinstance(config, PredictiveConfig) and config.cpc


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImpalaConfig(PredictiveConfig):
    algorithm = "impala"
    agent_class = "tf_agents_lite.agents.vtrace.impala:Impala"


@dataclasses.dataclass(frozen=True, kw_only=True)
class SurrogateConfig(VTraceConfig):
    clip_param: float = option(0.3, "How far from 1 the surrogate's ratio may go.", above=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class APPOConfig(SurrogateConfig):
    algorithm = "appo"
    agent_class = "tf_agents_lite.agents.vtrace.appo:APPO"


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImpactConfig(SurrogateConfig):
    algorithm = "impact"
    agent_class = "tf_agents_lite.agents.vtrace.impact:Impact"

    ring_size: int = option(4, "N: the batches in the ring.", at_least=1)
    batch_uses: int = option(2, "K: the updates that each batch gives.", at_least=1)
    kl_loss: bool = option(False, "Add the KL from the target policy, with an adaptive weight.")
    kl_coeff: float = option(1.0, "That weight at the start.", at_least=0)
    kl_target: float = option(0.01, "The KL that the weight steers towards.", above=0)

    @property
    def ring(self) -> tuple[int, int]:
        return self.ring_size, self.batch_uses


@dataclasses.dataclass(frozen=True, kw_only=True)
class CommImpalaConfig(PredictiveConfig):
    algorithm = "comm_impala"
    agent_class = "tf_agents_lite.agents.vtrace.comm_impala:CommImpala"

    message_entropy_coeff: float = option(0.0, "Weight of the messages' entropy bonus.", at_least=0)
    sender_bias: bool = option(True, "Positive signalling, for each agent that speaks.")
    sender_bias_coeff: float = option(0.1, "Its weight.", at_least=0)
    sender_lambda: float = option(3.0, "Weight of its pull towards the target entropy.", at_least=0)
    message_entropy_target: float = option(1.0, "That entropy, in nats.", at_least=0)
    receiver_bias: bool = option(True, "Positive listening, for each agent that hears.")
    no_message_fit_coeff: float = option(
        0.001, "Weight of the no-message policy's fit.", at_least=0
    )
    listening_coeff: float = option(0.01, "Weight of the distance from that policy.", at_least=0)

    def check_env(self, spec: EnvSpec) -> None:
        super().check_env(spec)
        for agent in spec:
            if agent.continuous_size:
                raise agent.refuse("has continuous actions, and only discrete ones will do")
        if (self.sender_bias or self.receiver_bias) and not any(agent.speaks for agent in spec):
            raise UserError(
                "it has no message channel. Add one with --channel_size, or train without one "
                "with --nosender_bias --noreceiver_bias."
            )
