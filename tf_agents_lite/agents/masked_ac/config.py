"""The masked actor-critic's options. The defaults are those of its source."""

import dataclasses

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AdamConfig, RoundConfig, ScheduleConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import option


@dataclasses.dataclass(frozen=True, kw_only=True)
class MaskedACConfig(ScheduleConfig, AdamConfig, RoundConfig):
    algorithm = "masked_ac"
    agent_class = "tf_agents_lite.agents.masked_ac.masked_ac:MaskedActorCritic"

    hidden_sizes: tuple[int, ...] = option(
        (64, 64), "Widths of the hidden layers of actor and critic.", at_least=1
    )
    lstm_size: int = option(0, "Width of the actor's LSTM over the hand; 0 is none.", at_least=0)
    history_length: int = option(4, "The player's latest views that the LSTM reads.", at_least=1)
    critic_sees_hidden: bool = option(True, "The critic also sees the other players' cards.")

    update: str = option("joint", "Which networks learn.", choices=("joint", "critic", "actor"))
    policy_gradient: str = option(
        "sampled",
        "From one fresh action, as in the source, or the exact sum over legal actions.",
        choices=("sampled", "exact"),
    )
    critic_loss: str = option("huber", "The critic's loss.", choices=("huber", "squared"))
    logit_noise: float = option(0.1, "Multiplicative noise on the logits in training.", at_least=0)
    magnet_coeff: float = option(
        0.0, "Weight of the KL to a moving average of the actor.", at_least=0
    )
    magnet_rate: float = option(0.002, "How fast that average follows.", at_least=0, at_most=1)
    entropy_coeff: float = option(0.0, "Weight of the entropy bonus.", at_least=0)
    final_entropy_coeff: float | None = option(None, "It after --schedule_steps.", at_least=0)
    uniform_coeff: float = option(0.0, "Weight of the KL from uniform play.", at_least=0)
    final_uniform_coeff: float | None = option(None, "It after --schedule_steps.", at_least=0)

    actor_learning_rate: float = option(3e-6, "Adam's first step size for the actor.", at_least=0)
    critic_learning_rate: float = option(3e-4, "Adam's first step size for the critic.", at_least=0)
    final_learning_rate_share: float = option(
        1.0, "The share of both step sizes that is left after --schedule_steps.", at_least=0
    )
    actor_weight_decay: float = option(
        0.01, "Added to the actor's gradient, per weight.", at_least=0
    )
    clip_norm: float | None = option(10.0, "The largest norm of a network's gradient.", above=0)
    tau: float = option(0.05, "How far the target actor moves; 1 copies.", above=0, at_most=1)
    critic_tau: float = option(0.1, "How far the target critic moves.", above=0, at_most=1)
    target_update_period: int = option(1, "Updates between moves of the targets.", at_least=1)
    move_targets_after_pass: bool = option(True, "Move the targets once more after each pass.")

    opponent: str = option(
        "self",
        "Who sits opposite: the target actor, or frozen snapshots.",
        choices=("self", "pool"),
    )
    pool_size: int = option(3, "Snapshots kept, as opponents and for evaluation.", at_least=1)
    snapshot_period: int = option(
        2_000, "Updates between snapshots; with 0 only the first weights are kept.", at_least=0
    )
    print_tables_period: int = option(
        0,
        "Updates between tables of Q-values and probabilities before and after; 0 is never.",
        at_least=0,
        resumable=True,
    )

    def check_env(self, spec: EnvSpec) -> None:
        player = spec.agents[0]
        if not spec.seats:
            raise UserError("it is no turn-based game, as openspiel/GAME and PettingZoo AEC are.")
        player.require_one_choice()

    @property
    def history(self) -> int:
        return self.history_length if self.lstm_size else 1
