"""The work that this library and its peers are timed on. Peers read it too."""

import math
from typing import NamedTuple


class Workload(NamedTuple):
    algorithm: str
    env: str
    hidden: tuple[int, ...]
    row_steps: int  # Between readings of the clock.
    peers: tuple[str, ...]
    batch: int = 0  # For replay, with one update a step, or PPO's minibatch.
    copies: int = 1
    vectorization: str = "auto"  # Ours.
    cores: int = 1  # Every library is held to so many.
    unroll: int = 20
    epochs: int = 10  # PPO's.

    @property
    def flops(self) -> int:
        """A step's work in the product between the hidden layers, where there is one update a step.

        DDPG makes it 5 times forward and 5 back, SAC 8 times each way, and DQN twice each way.
        """
        products = {"ddpg": 10, "sac": 16, "dqn": 4}.get(self.algorithm, 0)
        return 2 * products * self.batch * math.prod(self.hidden)


SMALL, PENDULUM, CARTPOLE = (64, 64), "Pendulum-v1", "CartPole-v1"

WORKLOADS = {
    "sac": Workload("sac", PENDULUM, SMALL, 1_000, ("rejax", "rltools", "sb3", "sbx"), 100),
    "sac_python": Workload("sac", PENDULUM, SMALL, 500, ("rltools", "sbx"), 100, 1, "sync"),
    "ppo_pendulum": Workload(
        "ppo", PENDULUM, SMALL, 40_960, ("rejax",), 256, 4, unroll=1_024, epochs=2
    ),
    "ppo": Workload("ppo", CARTPOLE, SMALL, 2_048, ("rejax", "sb3", "sbx"), 64, 8, unroll=256),
    "ppo_python": Workload("ppo", CARTPOLE, SMALL, 2_048, ("sbx",), 64, 8, "sync", unroll=256),
    "ddpg_small": Workload("ddpg", PENDULUM, SMALL, 500, ("sb3", "sbx", "tf_agents"), 64),
    "ddpg_large": Workload("ddpg", PENDULUM, (256, 256), 60, ("sbx",), 256, cores=2),
    "dqn": Workload("dqn", CARTPOLE, SMALL, 500, ("rejax", "sbx"), 64),
    "maddpg": Workload("maddpg", "mpe/simple_spread", SMALL, 2_000, ("mpe2",)),
    "impala": Workload("impala", CARTPOLE, SMALL, 6_400, ("sb3",), 0, 32),
    "impala_python": Workload("impala", CARTPOLE, SMALL, 6_400, ("sb3",), 0, 32, "sync"),
    "impala_pong": Workload("impala", "atari/pong", (256,), 640, ("sb3",), 0, 32, cores=2),
}
