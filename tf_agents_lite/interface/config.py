"""The options that algorithms share. No TensorFlow here."""

import dataclasses
from typing import Any, ClassVar

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import Options, option

_UNUSED_SCHEDULE = 1_000_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class AgentConfig(Options):
    """Base of every algorithm's options."""

    algorithm: ClassVar[str]  # The value of --algorithm.
    agent_class: ClassVar[Any]  # The class, or "module:Class" to import it when a run starts.

    num_envs: int = option(1, "Copies of the environment that are stepped together.", at_least=1)
    normalize_observations: bool = option(
        False, "Standardise vector observations by the running mean and deviation of the batches."
    )

    def check_env(self, spec: EnvSpec) -> None:
        """Raises a UserError that names the agent and the space, if this cannot serve `spec`."""
        raise NotImplementedError

    def steps_per_collect(self) -> int:
        """Steps that each copy takes before the learner sees them."""
        raise NotImplementedError

    def steps_per_delivery(self) -> int:
        """The same for a remote actor."""
        return self.steps_per_collect()

    def compile_mode(self, chosen: str | None) -> str:
        """What --compile means, also when it is not given."""
        return chosen or "xla"

    @property
    def reads_state(self) -> bool:
        """Whether a PettingZoo environment's `state()` is to be the first agent's hidden leaf."""
        return False

    def most_agents(self) -> int:
        """Building and compiling take time for each agent's own networks."""
        return 512 if getattr(self, "share_networks", False) else 64

    def default_threads(self) -> int:
        """Small networks gain nothing from a second thread. 0 is every core."""
        return 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayConfig(AgentConfig):
    """For agents that learn from transitions drawn from replay."""

    draws_per_agent: ClassVar[bool] = False  # A batch is then [agents, B, ...], not [B, ...].

    gamma: float = option(0.99, "The discount.", at_least=0, at_most=1)
    batch_size: int = option(256, "Transitions in one update.", at_least=1)
    replay_capacity: int = option(1_000_000, "Transitions that replay holds.", at_least=1)
    warmup_steps: int = option(1_000, "Environment steps before the first update.", at_least=0)
    update_period_steps: int = option(
        1, "Environment steps, over all copies, between rounds of updates.", at_least=1
    )
    updates_per_round: int = option(1, "Updates in each round.", at_least=1)
    delivery_steps: int = option(
        50, "Steps of each copy that a remote actor sends at once.", at_least=1, resumable=True
    )
    tau: float = option(
        0.005, "The share of the way that a target network moves; 1 copies.", above=0, at_most=1
    )
    target_update_period: int = option(1, "Updates between moves of the targets.", at_least=1)

    def validate(self) -> None:
        if self.replay_capacity < self.batch_size:
            raise UserError(
                f"--replay_capacity={self.replay_capacity} is below --batch_size={self.batch_size}."
            )

    def steps_per_collect(self) -> int:
        return max(1, self.update_period_steps // self.num_envs)

    def steps_per_delivery(self) -> int:
        return max(self.steps_per_collect(), self.delivery_steps)

    @property
    def pools_agents(self) -> bool:
        """Whether every agent's transitions go into replay as those of the first agent."""
        return False

    @property
    def draws_newest(self) -> bool:
        """Whether the agents' draws are followed by one more, which is the newest B rows."""
        return False


@dataclasses.dataclass(frozen=True, kw_only=True)
class PrioritizedReplayConfig(ReplayConfig):
    """For agents whose update returns priorities."""

    priority_alpha: float = option(
        0.0, "The exponent of prioritised replay; 0 draws uniformly.", at_least=0
    )
    priority_beta: float = option(
        0.4, "The first exponent of the importance weights.", at_least=0, at_most=1
    )
    priority_beta_steps: int = option(
        2_000_000, "Environment steps over which that exponent rises to 1.", at_least=1
    )
    priority_epsilon: float = option(1e-8, "Added to every priority.", above=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class UnrollConfig(AgentConfig):
    """For agents whose batch is one unroll of every copy, as `Steps`."""

    num_envs: int = 32
    unroll_length: int = option(20, "Steps of each copy in one batch.", at_least=1)
    policy_lag: int = option(
        0, "Updates that a batch waits before its first use, as if its actor lagged.", at_least=0
    )

    def steps_per_collect(self) -> int:
        return self.unroll_length

    @property
    def ring(self) -> tuple[int, int]:
        """How many batches are gone through in turn, and how many times."""
        return 1, 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class RoundConfig(AgentConfig):
    """For agents that learn from rounds of turn-based hands, as `Decisions`."""

    num_envs: int = option(5, "Tables, each of which plays one hand in a round.", at_least=1)
    batch_size: int = option(32, "The most decisions in one update.", at_least=1)
    passes: int = option(1, "Times that the learner goes through each round.", at_least=1)
    trajectory_store: str = option(
        "sqlite", "sqlite, in the run folder, or a mongodb:// URL.", resumable=True
    )
    keep_rounds: int = option(16, "Rounds that the store keeps.", at_least=1, resumable=True)

    def validate(self) -> None:
        address = self.trajectory_store
        if address != "sqlite" and not address.startswith(("mongodb://", "mongodb+srv://", "${")):
            raise UserError("--trajectory_store must be sqlite or a mongodb:// URL.")

    def steps_per_collect(self) -> int:
        return 1

    @property
    def history(self) -> int:
        """A player's latest views of the hand that each decision comes with."""
        return 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class AdamConfig(Options):
    adam_beta1: float = option(0.9, "Decay of Adam's first moment.", at_least=0, at_most=0.99999)
    adam_beta2: float = option(0.999, "Decay of Adam's second moment.", at_least=0, at_most=0.99999)
    adam_epsilon: float = option(1e-8, "Adam's epsilon.", above=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class NoiseConfig(Options):
    noise: str = option(
        "gaussian",
        "Exploration noise of a deterministic actor: independent, or Ornstein-Uhlenbeck.",
        choices=("gaussian", "ou"),
    )
    noise_scale: float = option(
        0.1, "The noise's first standard deviation, in halves of the action's range.", at_least=0
    )
    noise_min_scale: float = option(0.0, "The scale decays no further than this.", at_least=0)
    noise_decay: float = option(
        0.0, "The share of the scale that is lost at each environment step.", at_least=0, at_most=1
    )
    noise_mean: float = option(0.0, "The value that the noise is drawn towards.")
    noise_attraction: float = option(
        0.15,
        "The share of the way to its mean that OU noise goes each step.",
        at_least=0,
        at_most=1,
    )
    random_steps: int = option(
        0, "Environment steps at the start in which actions are uniformly random.", at_least=0
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScheduleConfig(Options):
    """For agents whose flags named final_* end linear schedules."""

    schedule_steps: int | None = option(
        None,
        "Environment steps over which the learning rate and other scheduled values move linearly "
        "to their final values. By default the --num_env_steps that the run was started with.",
        at_least=1,
        resumable=True,
    )

    def schedule_ends(self) -> dict[str, float]:
        """The final values that are in use. Exploration has a length of its own."""
        ends = {name: value for name, value in vars(self).items() if name.startswith("final_")}
        unused = {"final_epsilon": ends.get("final_epsilon"), "final_learning_rate_share": 1}
        return {name: value for name, value in ends.items() if value != unused.get(name)}


def with_schedule(config: AgentConfig, budget: int, earlier: Any = None) -> AgentConfig:
    """Settles --schedule_steps: as given, else as in the run's earlier config, else the budget."""
    if not isinstance(config, ScheduleConfig) or config.schedule_steps is not None:
        return config
    # Without a schedule it is one constant, so that a longer run differs in its budget alone.
    steps = budget if config.schedule_ends() else _UNUSED_SCHEDULE
    settled: dict[str, Any] = {"schedule_steps": getattr(earlier, "schedule_steps", steps)}
    return dataclasses.replace(config, **settled)
