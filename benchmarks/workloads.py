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
    native: bool = False  # Gymnasium's own vector class.
    threads: int = 1

    @property
    def flops(self) -> int:
        """A step's work in the product between the hidden layers, where there is one update a step.

        DDPG makes it 5 times forward and 5 back, and DQN twice each way.
        """
        products = {"ddpg": 10, "dqn": 4}.get(self.algorithm, 0)
        return 2 * products * self.batch * math.prod(self.hidden)


UNROLL, PPO_UNROLL = 20, 256

WORKLOADS = {
    "ddpg_small": Workload("ddpg", "Pendulum-v1", (64, 64), 100, ("sb3", "sbx", "tf_agents"), 64),
    "ddpg_large": Workload("ddpg", "Pendulum-v1", (256, 256), 60, ("sbx",), 256, threads=2),
    "dqn": Workload("dqn", "CartPole-v1", (64, 64), 100, ("sbx",), 64),
    "sac": Workload("sac", "Pendulum-v1", (64, 64), 100, ("sb3", "sbx"), 64),
    "ppo": Workload("ppo", "CartPole-v1", (64, 64), 2_048, ("sb3", "sbx"), 64, 8),
    "maddpg": Workload("maddpg", "mpe/simple_spread", (64, 64), 500, ("mpe2",), threads=2),
    "impala_native": Workload("impala", "CartPole-v1", (64, 64), 6_400, ("sb3",), 0, 32, True),
    "impala_copies": Workload("impala", "CartPole-v1", (64, 64), 6_400, ("sb3",), 0, 32),
    "impala_pong": Workload("impala", "atari/pong", (256,), 640, ("sb3",), 0, 32, threads=2),
}
