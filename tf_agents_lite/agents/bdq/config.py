"""The options of BDQ, and of DQN and independent Q-learning, which are its plainest cases."""

import dataclasses
from typing import ClassVar

from tf_agents_lite.interface.config import AdamConfig, PrioritizedReplayConfig, ScheduleConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import option


@dataclasses.dataclass(frozen=True, kw_only=True)
class BDQConfig(ScheduleConfig, AdamConfig, PrioritizedReplayConfig):
    """The settings of branching dueling Q-networks, Tavakoli et al. 2018."""

    algorithm = "bdq"
    agent_class = "tf_agents_lite.agents.bdq.bdq:BDQ"
    from_pytorch: ClassVar[bool] = False  # PyTorch's Adam, and one clipped norm for the network.

    batch_size: int = 64
    tau: float = 1.0
    target_update_period: int = 1_000
    priority_alpha: float = 0.6

    hidden_sizes: tuple[int, ...] = option(
        (512, 256),
        "Units in each hidden layer of the trunk, which all action branches share.",
        at_least=1,
    )
    branch_sizes: tuple[int, ...] = option(
        (128,),
        "Units in each hidden layer of an action branch, and of the dueling value stream.",
        at_least=1,
    )
    bins: int = option(
        33,
        "How many evenly spaced values each dimension of a Box action is discretised into, "
        "including both bounds.",
        at_least=2,
    )
    target: str = option(
        "mean",
        "The TD target. mean: one target, from the mean over action branches. per_branch: a "
        "target for each branch.",
        choices=("mean", "per_branch"),
    )
    dueling: bool = option(
        True, "Use a dueling network: Q is a state value plus a mean-centred advantage."
    )
    double_q: bool = option(
        True, "Use double Q-learning: the online network picks the target's next action."
    )
    loss: str = option(
        "l2", "The loss on the TD error: squared (l2) or Huber.", choices=("l2", "huber")
    )
    scale_trunk_gradient: bool = option(
        True,
        "Divide the shared trunk's gradient by the number of branches, plus one for the value "
        "stream under --dueling.",
    )
    share_trunk: bool = option(
        True,
        "All action branches share one trunk. Otherwise each branch is a separate network, which "
        "is the paper's IDQ baseline.",
    )
    learning_rate: float = option(1e-4, "Adam's learning rate at the start.", at_least=0)
    final_learning_rate: float | None = option(
        None,
        "The learning rate after --schedule_steps, reached linearly. By default the rate is "
        "constant.",
        at_least=0,
    )
    clip_norm: float | None = option(
        10.0, "Clip each weight tensor's gradient to this norm. none turns clipping off.", above=0
    )

    exploration: str = option(
        "gaussian",
        "Exploration for Box actions: Gaussian noise or epsilon-greedy. Discrete actions always "
        "use epsilon-greedy.",
        choices=("gaussian", "epsilon"),
    )
    noise_scale: float = option(
        0.2,
        "The standard deviation of Gaussian exploration noise, for actions scaled to [-1, 1].",
        at_least=0,
    )
    epsilon: float | None = option(
        None,
        "The probability of a random action in epsilon-greedy exploration, at the start. By "
        "default 1, or with --init_from --final_epsilon.",
        at_least=0,
        at_most=1,
        remembered=True,
        fallback=1.0,
    )
    final_epsilon: float = option(
        0.02, "The probability of a random action after --epsilon_steps.", at_least=0, at_most=1
    )
    epsilon_steps: int = option(
        10_000,
        "Environment steps over which --epsilon falls linearly to --final_epsilon.",
        at_least=1,
    )

    def check_env(self, spec: EnvSpec) -> None:
        spec.require_simultaneous()
        for agent in spec:
            agent.require_bounds()


@dataclasses.dataclass(frozen=True, kw_only=True)
class DQNConfig(BDQConfig):
    """BDQ with one branch and the loss of Mnih et al. 2015, with periods that suit a small task."""

    algorithm = "dqn"
    from_pytorch = True
    fixed = ("bins", "target", "scale_trunk_gradient", "share_trunk", "exploration", "noise_scale")

    scale_trunk_gradient: bool = False
    hidden_sizes: tuple[int, ...] = option(
        (512,), "Units in each hidden layer of the Q-network.", at_least=1
    )
    branch_sizes: tuple[int, ...] = ()
    dueling: bool = False
    double_q: bool = False
    loss: str = "huber"
    priority_alpha: float = 0.0
    batch_size: int = 32
    learning_rate: float = 1e-3
    update_period_steps: int = 4
    target_update_period: int = 100
    final_epsilon: float = 0.1
    clip_norm: float | None = option(
        10.0, "Clip the gradient to this global norm. none turns clipping off.", above=0
    )

    def check_env(self, spec: EnvSpec) -> None:
        spec.require_simultaneous()
        for agent in spec:
            agent.require_one_choice()


@dataclasses.dataclass(frozen=True, kw_only=True)
class IndependentQConfig(BDQConfig):
    """The bi-level paper's baseline, with its source's settings. Each agent ignores the others."""

    algorithm = "independent_q"

    gamma: float = 0.75
    batch_size: int = 512
    replay_capacity: int = 10_000
    warmup_steps: int = 500
    target_update_period: int = 1  # So that it bootstraps from the online network.
    priority_alpha: float = 0.0
    hidden_sizes: tuple[int, ...] = (20, 20)
    branch_sizes: tuple[int, ...] = ()
    dueling: bool = False
    double_q: bool = False
    loss: str = "huber"
    learning_rate: float = 1e-3
    final_epsilon: float = 0.1
    epsilon_steps: int = 500
