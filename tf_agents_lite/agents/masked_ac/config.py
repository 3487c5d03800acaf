"""The masked actor-critic's options. The defaults are those of its source."""

import dataclasses

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AdamConfig, RoundConfig, ScheduleConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import option


@dataclasses.dataclass(frozen=True, kw_only=True)
class MaskedACConfig(ScheduleConfig, AdamConfig, RoundConfig):
    """The settings of the masked actor-critic for poker."""

    algorithm = "masked_ac"
    agent_class = "tf_agents_lite.agents.masked_ac.masked_ac:MaskedActorCritic"

    hidden_sizes: tuple[int, ...] = option(
        (64, 64), "Units in each hidden layer of the actor and of the critic.", at_least=1
    )
    lstm_size: int = option(
        0, "Units in the actor's LSTM over the course of a hand. 0 means no LSTM.", at_least=0
    )
    history_length: int = option(
        4,
        "With --lstm_size, how many of the player's latest observations the LSTM reads.",
        at_least=1,
    )
    critic_sees_hidden: bool = option(
        True, "Give the critic the other players' hidden cards too. The actor never sees them."
    )

    update: str = option(
        "joint",
        "Which networks are trained: both (joint), only the critic, or only the actor.",
        choices=("joint", "critic", "actor"),
    )
    policy_gradient: str = option(
        "sampled",
        "The policy gradient estimator. sampled: from one freshly sampled action, as in the "
        "original code. exact: summed over all legal actions.",
        choices=("sampled", "exact"),
    )
    critic_loss: str = option(
        "huber",
        "The loss between the critic's Q and the hand's payoff.",
        choices=("huber", "squared"),
    )
    logit_noise: float = option(
        0.1,
        "The scale of the multiplicative noise on the actor's logits during training.",
        at_least=0,
    )
    magnet_coeff: float = option(
        0.0,
        "The weight of the KL penalty towards the magnet policy, which is a moving average of the "
        "actor.",
        at_least=0,
    )
    magnet_rate: float = option(
        0.002,
        "The Polyak coefficient of the magnet policy: the fraction of the way that its weights "
        "move to the actor's at each gradient step.",
        at_least=0,
        at_most=1,
    )
    entropy_coeff: float = option(0.0, "The weight of the entropy bonus at the start.", at_least=0)
    final_entropy_coeff: float | None = option(
        None,
        "The value of --entropy_coeff after --schedule_steps, reached linearly. By default it is "
        "constant.",
        at_least=0,
    )
    uniform_coeff: float = option(
        0.0,
        "The weight at the start of the penalty KL(uniform policy, actor), which keeps every "
        "legal action in play.",
        at_least=0,
    )
    final_uniform_coeff: float | None = option(
        None,
        "The value of --uniform_coeff after --schedule_steps, reached linearly. By default it is "
        "constant.",
        at_least=0,
    )

    actor_learning_rate: float = option(
        3e-6, "Adam's learning rate for the actor, at the start.", at_least=0
    )
    critic_learning_rate: float = option(
        3e-4, "Adam's learning rate for the critic, at the start.", at_least=0
    )
    final_learning_rate_share: float = option(
        1.0,
        "The fraction of both learning rates that is left after --schedule_steps, reached "
        "linearly. 1 keeps them constant.",
        at_least=0,
    )
    actor_weight_decay: float = option(
        0.01,
        "L2 weight decay for the actor: this times each weight is added to its gradient.",
        at_least=0,
    )
    clip_norm: float | None = option(
        10.0, "Clip each network's gradient to this global norm. none turns clipping off.", above=0
    )
    tau: float = option(
        0.05,
        "The Polyak coefficient of the target actor: the fraction of the way that it moves to the "
        "actor in a target update. 1 is a hard copy.",
        above=0,
        at_most=1,
    )
    critic_tau: float = option(
        0.1,
        "The Polyak coefficient of the target critic: the fraction of the way that it moves to "
        "the critic in a target update. 1 is a hard copy.",
        above=0,
        at_most=1,
    )
    target_update_period: int = option(
        1, "Gradient steps between updates of the target networks.", at_least=1
    )
    move_targets_after_pass: bool = option(
        True, "Update the target networks once more after each of the --passes epochs."
    )

    opponent: str = option(
        "self",
        "The opponent in training. self: the target actor plays every seat. pool: frozen "
        "snapshots of the actor play the other seats.",
        choices=("self", "pool"),
    )
    pool_size: int = option(
        3,
        "How many frozen snapshots of the actor to keep, as opponents and for evaluation.",
        at_least=1,
    )
    snapshot_period: int = option(
        2_000,
        "Gradient steps between snapshots of the actor. With 0, every snapshot keeps the initial "
        "weights.",
        at_least=0,
    )
    print_tables_period: int = option(
        0,
        "Every this many gradient steps, print the Q-values and action probabilities before and "
        "after the step. 0 turns this off.",
        at_least=0,
        affects="nothing",
    )

    def check_env(self, spec: EnvSpec) -> None:
        player = spec.agents[0]
        if not spec.seats:
            raise UserError(
                "it is not a turn-based game, such as openspiel/GAME or a PettingZoo AEC "
                "environment."
            )
        player.require_one_choice()

    @property
    def history(self) -> int:
        return self.history_length if self.lstm_size else 1
