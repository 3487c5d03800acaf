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

    num_envs: int = option(1, "Parallel environments to collect experience from.", at_least=1)
    normalize_observations: bool = option(
        False,
        "Standardise each number of a Box observation, and each pixel of an image, by its running "
        "mean and standard deviation. These statistics are part of checkpoints and of the export.",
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

    def compile_mode(self, chosen: str | None, agents: int = 1) -> str:
        """What --compile means, also when it is not given."""
        return chosen or "xla"

    @property
    def reads_state(self) -> bool:
        """Whether a PettingZoo environment's `state()` is to be the first agent's hidden leaf."""
        return False

    @property
    def discount(self) -> float:
        return getattr(self, "gamma", 1.0)

    def most_agents(self) -> int:
        """Building and compiling take time for each agent's own networks."""
        return 512 if getattr(self, "share_networks", False) else 64

    def default_threads(self) -> int:
        """Small networks gain nothing from a second thread. 0 is every core."""
        return 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplayConfig(AgentConfig):
    """For agents that learn from transitions sampled from a replay buffer."""

    draws_per_agent: ClassVar[bool] = False  # A batch is then [agents, B, ...], not [B, ...].

    gamma: float = option(0.99, "The discount factor for future rewards.", at_least=0, at_most=1)
    batch_size: int = option(
        256, "Transitions sampled from the replay buffer for each gradient step.", at_least=1
    )
    replay_capacity: int = option(
        1_000_000, "The size of the replay buffer, in transitions.", at_least=1
    )
    warmup_steps: int = option(
        1_000, "Environment steps to collect before the first gradient step.", at_least=0
    )
    update_period_steps: int = option(
        1,
        "Train every this many environment steps, summed over the parallel environments.",
        at_least=1,
    )
    updates_per_round: int = option(
        1, "Gradient steps to take every --update_period_steps environment steps.", at_least=1
    )
    delivery_steps: int = option(
        50,
        "With --num_actors, the steps of each environment in one rollout of a remote actor.",
        at_least=1,
        resumable=True,
    )
    tau: float = option(
        0.005,
        "The Polyak coefficient: the fraction of the way that a target network moves to its "
        "online network in a target update. 1 is a hard copy.",
        above=0,
        at_most=1,
    )
    target_update_period: int = option(
        1, "Gradient steps between updates of the target networks.", at_least=1
    )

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
        0.0, "The priority exponent, alpha, of prioritised replay. 0 samples uniformly.", at_least=0
    )
    priority_beta: float = option(
        0.4,
        "The importance-sampling exponent, beta, of prioritised replay at the start.",
        at_least=0,
        at_most=1,
    )
    priority_beta_steps: int = option(
        2_000_000, "Environment steps over which --priority_beta rises linearly to 1.", at_least=1
    )
    priority_epsilon: float = option(
        1e-8,
        "A constant added to every priority in prioritised replay, so that none is 0.",
        above=0,
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class UnrollConfig(AgentConfig):
    """For agents whose batch is one rollout of every parallel environment, as `Steps`."""

    num_envs: int = 32
    unroll_length: int = option(
        20,
        "The rollout length: steps of each parallel environment in one training batch.",
        at_least=1,
    )
    policy_lag: int = option(
        0,
        "Delay each rollout by this many updates before it is trained on, to simulate stale "
        "remote actors.",
        at_least=0,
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

    num_envs: int = option(
        5, "Parallel games. Each plays one hand in a round of self-play.", at_least=1
    )
    batch_size: int = option(
        32, "The most player decisions in the minibatch of one gradient step.", at_least=1
    )
    passes: int = option(1, "Epochs over the decisions of each round of self-play.", at_least=1)
    trajectory_store: str = option(
        "sqlite",
        "Where played hands are stored: sqlite, for a file in the run folder, or a mongodb:// URL.",
        affects="nothing",
    )
    keep_rounds: int | None = option(
        None,
        "How many of the latest rounds of self-play the trajectory store keeps. By default 16, or "
        "on a resume as many as before.",
        at_least=1,
        affects="nothing",
        remembered=True,
        fallback=16,
    )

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
    adam_beta1: float = option(
        0.9, "The decay rate of Adam's first moment, beta 1.", at_least=0, at_most=0.99999
    )
    adam_beta2: float = option(
        0.999, "The decay rate of Adam's second moment, beta 2.", at_least=0, at_most=0.99999
    )
    adam_epsilon: float = option(1e-8, "The constant in Adam's denominator, epsilon.", above=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class NoiseConfig(Options):
    noise: str = option(
        "gaussian",
        "The exploration noise of a deterministic actor: independent Gaussian, or "
        "Ornstein-Uhlenbeck (ou).",
        choices=("gaussian", "ou"),
    )
    noise_scale: float = option(
        0.1,
        "The standard deviation of the exploration noise at the start, for actions scaled to [-1, "
        "1].",
        at_least=0,
    )
    noise_min_scale: float = option(
        0.0, "The floor below which --noise_decay does not lower --noise_scale.", at_least=0
    )
    noise_decay: float = option(
        0.0,
        "The fraction by which --noise_scale shrinks at each environment step.",
        at_least=0,
        at_most=1,
    )
    noise_mean: float = option(
        0.0, "The mean of the exploration noise, for actions scaled to [-1, 1]."
    )
    noise_attraction: float = option(
        0.15,
        "Theta of Ornstein-Uhlenbeck noise: the fraction of the way to --noise_mean that the "
        "noise moves at each step.",
        at_least=0,
        at_most=1,
    )
    random_steps: int = option(
        0,
        "Environment steps at the start in which actions are uniformly random. With --init_from, "
        "the loaded policy acts in them.",
        at_least=0,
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
        remembered=True,
    )

    def schedule_ends(self) -> dict[str, float]:
        """The final values that are in use. Exploration has a length of its own."""
        ends = {name: value for name, value in vars(self).items() if name.startswith("final_")}
        unused = {"final_epsilon": ends.get("final_epsilon"), "final_learning_rate_share": 1}
        return {name: value for name, value in ends.items() if value != unused.get(name)}

    def check_schedule(self, budget: int) -> None:
        """Refuses to train on where the schedule has brought learning to a stop."""
        ends, steps = self.schedule_ends(), self.schedule_steps or budget
        stalls = [x for x in ends if ends[x] == 0 and ("learning_rate" in x or "clip_param" in x)]
        if stalls and budget > steps:
            raise UserError(
                f"The schedule reaches --{stalls[0]}=0 at --schedule_steps={steps}, so nothing "
                f"would be learned from there to step {budget}. Give --schedule_steps={budget} "
                "to stretch it, or train a new run in another --root_dir."
            )


def with_schedule(config: AgentConfig, budget: int) -> AgentConfig:
    """Settles --schedule_steps, which is the budget unless it is given."""
    if not isinstance(config, ScheduleConfig) or config.schedule_steps is not None:
        return config
    # Without a schedule it is one constant, so that a longer run differs in its budget alone.
    steps = budget if config.schedule_ends() else _UNUSED_SCHEDULE
    settled: dict[str, Any] = {"schedule_steps": steps}
    return dataclasses.replace(config, **settled)
