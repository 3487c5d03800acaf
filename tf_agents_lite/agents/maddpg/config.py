"""The options of MADDPG, MATD3 and TD3. The defaults are those of their original code."""

import dataclasses
from typing import ClassVar

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AdamConfig, NoiseConfig, ReplayConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import option


@dataclasses.dataclass(frozen=True, kw_only=True)
class TeamConfig(AdamConfig, NoiseConfig, ReplayConfig):
    draws_per_agent = True
    critic_count: ClassVar[int] = 1
    from_pytorch: ClassVar[bool] = False  # Its source has PyTorch's Adam and first weights.

    gamma: float = 0.95
    batch_size: int = 1024
    warmup_steps: int = 25_600
    update_period_steps: int = 100
    tau: float = 0.01

    hidden_sizes: tuple[int, ...] = option(
        (64, 64), "Units in each hidden layer of the actors and the critics.", at_least=1
    )
    learning_rate: float = option(
        1e-2, "Adam's learning rate for the actors and the critics.", at_least=0
    )
    clip_norm: float | None = option(
        0.5, "Clip each weight tensor's gradient to this norm. none turns clipping off.", above=0
    )
    output_penalty: float = option(
        1e-3, "The weight of a penalty on an actor's mean squared output.", at_least=0
    )
    local_critic: tuple[str, ...] = option(
        (),
        "The agents whose critics see only their own observation and action, which is the paper's "
        "DDPG baseline. Give agent names, sides such as adversary, or all.",
    )
    gaussian_actor: bool = option(
        True,
        "Sample Box actions from an unsquashed Gaussian. Otherwise the actor is deterministic, "
        "with a tanh and added exploration noise.",
    )
    share_networks: bool = option(False, "Agents with equal spaces share one actor and one critic.")
    copy_targets_at_start: bool = option(
        False,
        "Start the target networks as copies of the online ones, as the MADDPG paper says. "
        "Otherwise they start at random weights, as in its code.",
    )
    sample_in_evaluation: bool = option(
        True,
        "Sample actions in evaluation, as the original code does. Otherwise take the likeliest "
        "action.",
    )
    ensemble_size: int = option(
        1,
        "Sub-policies in each agent's policy ensemble. One is drawn for each episode. 1 means no "
        "ensemble.",
        at_least=1,
    )
    ensemble_agents: tuple[str, ...] = option(
        ("all",),
        "The agents that have an ensemble of --ensemble_size sub-policies. Give agent names, "
        "sides such as adversary, or all.",
    )

    def validate(self) -> None:
        super().validate()
        if self.ensemble_size == 1 and self.ensemble_agents != ("all",):
            raise UserError("--ensemble_agents needs an --ensemble_size of 2 or more.")
        if not self.ensemble_agents:
            raise UserError(
                "--ensemble_agents is empty. Give agent names, sides such as adversary, or all."
            )

    def check_env(self, spec: EnvSpec) -> None:
        spec.require_simultaneous()
        if not self.gaussian_actor:
            for agent in spec:
                agent.require_bounds()

    def most_agents(self) -> int:
        return 64  # Shared networks or not, each critic reads every agent.

    def compile_mode(self, chosen: str | None, agents: int = 1) -> str:
        # Products then dwarf all that XLA could fuse, and it takes three times as long to start.
        return chosen or ("graph" if agents >= 16 and self.batch_size >= 1024 else "xla")

    def default_threads(self) -> int:
        return 0 if self.batch_size >= 1024 else 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class MADDPGConfig(TeamConfig):
    """The settings of MADDPG, Lowe et al. 2017."""

    algorithm = "maddpg"

    infer_policies: bool = option(
        False,
        "Each agent learns a model of the other agents' policies, and uses it in its TD target in "
        "place of their actors.",
    )
    inferred_entropy_coeff: float = option(
        1e-3,
        "With --infer_policies, the weight of the entropy bonus in the policy models' loss.",
        at_least=0,
    )

    @property
    def agent_class(self) -> str:
        name = "inferred:InferringMADDPG" if self.infer_policies else "maddpg:MADDPG"
        return f"tf_agents_lite.agents.maddpg.{name}"

    @property
    def draws_newest(self) -> bool:
        return self.infer_policies

    def validate(self) -> None:
        super().validate()
        if not self.infer_policies and self.inferred_entropy_coeff != 1e-3:
            raise UserError("--inferred_entropy_coeff needs --infer_policies.")
        if self.infer_policies and not self.gaussian_actor:
            raise UserError(
                "--infer_policies needs --gaussian_actor, whose actions have a density."
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class MATD3Config(TeamConfig):
    """The settings of MATD3, Ackermann et al. 2019."""

    algorithm = "matd3"
    agent_class = "tf_agents_lite.agents.maddpg.matd3:MATD3"
    critic_count = 2

    target_update_period: int | None = option(  # type: ignore[assignment]
        None,
        "Gradient steps between updates of the target networks. By default --policy_delay.",
        at_least=1,
    )
    policy_delay: int = option(
        2, "Gradient steps of the critics for each gradient step of the actor.", at_least=1
    )
    smoothing_std: float = option(
        0.0,
        "Target policy smoothing: the standard deviation of the noise on the TD target's action, "
        "for actions scaled to [-1, 1].",
        at_least=0,
    )
    smoothing_clip: float = option(
        0.5,
        "Target policy smoothing: the noise on the TD target's action is clipped to plus or minus "
        "this, for actions scaled to [-1, 1].",
        at_least=0,
    )
    terminal_mask: bool = option(
        True, "Leave the next state's value out of the TD target at a terminal step."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target_update_period is None:
            object.__setattr__(self, "target_update_period", self.policy_delay)


@dataclasses.dataclass(frozen=True, kw_only=True)
class TD3Config(MATD3Config):
    """MATD3 for agents that learn alone, with the settings of Fujimoto et al. 2018."""

    algorithm = "td3"
    from_pytorch = True
    fixed = (
        "local_critic",
        "gaussian_actor",
        "sample_in_evaluation",
        "ensemble_size",
        "ensemble_agents",
    )

    local_critic: tuple[str, ...] = ("all",)
    gaussian_actor: bool = False
    hidden_sizes: tuple[int, ...] = (400, 300)
    learning_rate: float = 1e-3
    gamma: float = 0.99
    batch_size: int = 100
    tau: float = 0.005
    warmup_steps: int = 100
    random_steps: int = 1_000
    update_period_steps: int = 1
    clip_norm: float | None = None
    output_penalty: float = 0.0
    copy_targets_at_start: bool = True
    smoothing_std: float = 0.2

    def check_env(self, spec: EnvSpec) -> None:
        for agent in spec:
            agent.require_continuous()
        super().check_env(spec)
