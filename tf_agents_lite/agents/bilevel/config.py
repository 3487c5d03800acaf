"""The bi-level actor-critic's options. The defaults are its source's for matrix games."""

import dataclasses

from gymnasium import spaces

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AdamConfig, ReplayConfig
from tf_agents_lite.interface.spaces import ACTION
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import option


@dataclasses.dataclass(frozen=True, kw_only=True)
class BilevelConfig(AdamConfig, ReplayConfig):
    """The settings of bi-level actor-critic, Zhang et al. 2020."""

    algorithm = "bilevel"
    agent_class = "tf_agents_lite.agents.bilevel.bilevel:Bilevel"

    batch_size: int = 512
    replay_capacity: int = 10_000
    warmup_steps: int = 500
    tau: float = 0.01
    target_update_period: int = 10

    leader: str | None = option(
        None, "The name of the agent that acts first. By default the environment's first agent."
    )
    leader_kind: str = option(
        "q",
        "How the leader chooses. q: the action with the highest Q, given the follower's reply to "
        "it. actor: an actor trained against the follower's stored action, as in the original "
        "code. anticipating: an actor trained against the follower's reply to each action.",
        choices=("q", "actor", "anticipating"),
    )
    follower_kind: str = option(
        "actor",
        "How the follower chooses. actor: with an actor network. q: the action with the highest Q.",
        choices=("actor", "q"),
    )
    reply: str = option(
        "sampled",
        "How an actor's action is predicted, in the leader's choice and in the TD targets: by a "
        "sample, by the expectation over its actions, or by its likeliest action.",
        choices=("sampled", "expected", "greedy"),
    )
    follower_gamma: float | None = option(
        None, "The follower's discount factor. By default --gamma.", at_least=0, at_most=1
    )
    hidden_sizes: tuple[int, ...] = option(
        (20, 20), "Units in each hidden layer of the actors and the critics.", at_least=1
    )
    leader_learning_rate: float = option(
        0.1, "Adam's learning rate for the leader's critic.", at_least=0
    )
    follower_learning_rate: float = option(
        1e-3, "Adam's learning rate for the follower's critic.", at_least=0
    )
    actor_learning_rate: float = option(1e-3, "Adam's learning rate for the actors.", at_least=0)
    actor_delay: int = option(
        0, "Gradient steps at the start in which only the critics learn.", at_least=0
    )
    entropy_coeff: float = option(
        0.0, "The weight of the entropy bonus in the actors' losses.", at_least=0
    )
    gumbel_noise: bool = option(False, "Add Gumbel noise to the logits in the actors' losses.")
    clip_norm: float | None = option(
        10.0, "Clip each weight tensor's gradient to this norm. none turns clipping off.", above=0
    )
    epsilon: float = option(
        0.1,
        "The probability that both agents act at random in a step, after --warmup_steps.",
        at_least=0,
        at_most=1,
    )
    epsilon_decay: float = option(
        0.0,
        "The fraction by which --epsilon shrinks at each environment step after --warmup_steps.",
        at_least=0,
        at_most=1,
    )

    def check_env(self, spec: EnvSpec) -> None:
        spec.require_simultaneous()
        if len(spec.agents) != 2:
            raise UserError(f"it has {len(spec.agents)} agents, not a leader and a follower.")
        for agent in spec:
            agent.require_one_choice()
            if not isinstance(agent.action.get(ACTION), spaces.Discrete) or agent.speaks:
                raise agent.refuse("needs to have one Discrete action")

    def roles(self, spec: EnvSpec) -> tuple[str, str]:
        """The leader's name and the follower's."""
        first, second = spec.names
        if self.leader not in (None, first, second):
            raise UserError(
                f"--leader={self.leader} is not an agent here. The agents are {first} and {second}."
            )
        return (second, first) if self.leader == second else (first, second)
