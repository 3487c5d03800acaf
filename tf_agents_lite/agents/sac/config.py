"""SAC's options. The defaults are those of Haarnoja et al. 2018, arXiv 1812.05905."""

import dataclasses

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AdamConfig, ReplayConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.options import option


@dataclasses.dataclass(frozen=True, kw_only=True)
class SACConfig(AdamConfig, ReplayConfig):
    """The settings of SAC, Haarnoja et al. 2018."""

    algorithm = "sac"
    agent_class = "tf_agents_lite.agents.sac.sac:SAC"

    warmup_steps: int = option(
        100,
        "Environment steps before the first gradient step. Their actions are uniformly random, or "
        "with --init_from those of the loaded policy.",
        at_least=0,
    )
    hidden_sizes: tuple[int, ...] = option(
        (256, 256), "Units in each hidden layer of the actor and of each critic.", at_least=1
    )
    learning_rate: float = option(
        3e-4, "Adam's learning rate for the actor, the critics and the temperature.", at_least=0
    )
    temperature: float | None = option(
        None,
        "The weight of the entropy bonus, alpha, at the start. By default 1, or with --init_from "
        "what that run ended with.",
        above=0,
        remembered=True,
        fallback=1.0,
    )
    learn_temperature: bool = option(
        True, "Adjust the temperature, so that the policy's entropy stays at --target_entropy."
    )
    target_entropy: float | None = option(
        None,
        "The entropy that --learn_temperature steers the policy towards, in nats. By default "
        "minus the number of action dimensions.",
    )
    share_networks: bool = option(
        False, "All agents share one set of networks and one replay buffer."
    )

    def validate(self) -> None:
        super().validate()
        if self.target_entropy is not None and not self.learn_temperature:
            raise UserError("--target_entropy needs --learn_temperature.")

    def check_env(self, spec: EnvSpec) -> None:
        spec.require_simultaneous()
        for agent in spec:
            agent.require_continuous()
            agent.require_bounds()
        if self.share_networks:
            spec.require_same_spaces("share_networks")

    @property
    def pools_agents(self) -> bool:
        return self.share_networks
