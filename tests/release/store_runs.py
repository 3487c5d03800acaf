"""Stores a small run of each family in today's format: python -m tests.release.store_runs.

Runs that are already stored are left as they are, since later releases must open them.
"""

import contextlib
import shutil
from pathlib import Path

import tests.conftest  # noqa: F401
from tests.support import train
from tf_agents_lite.settings.folder import FORMAT_VERSION

STORED = Path(__file__).with_name("stored")
SHARED = (
    "--hidden_sizes=4 --num_envs=2 --num_env_steps=48 --log_period_steps=24 --keep_checkpoints=1 "
    "--eval_period_steps=48 --eval_episodes=2 --final_eval_episodes=2"
)
REPLAY = "--batch_size=4 --warmup_steps=8 --update_period_steps=4 --replay_capacity=64"
RUNS = {
    "ddpg": f"--env=Pendulum-v1 {REPLAY} --noise=ou --normalize_observations",
    "matd3": f"--env=mpe/simple_speaker_listener {REPLAY}",
    "bdq": f"--env=CartPole-v1 {REPLAY} --branch_sizes=4",
    "bilevel": f"--env=matrix/maintain {REPLAY}",
    "impact": "--env=CartPole-v1 --unroll_length=4 --lstm_size=2 --ring_size=4 --kl_loss",
    "comm_impala": "--env=comm/digit_sum --unroll_length=2",
    "masked_ac": "--env=openspiel/kuhn_poker --keep_rounds=2 --opponent=pool --pool_size=1",
    "ppo": "--env=openspiel/tic_tac_toe --unroll_length=4 --lstm_size=2 --normalize_values",
    "sac": f"--env=Pendulum-v1 {REPLAY}",
}

if __name__ == "__main__":
    (folder := STORED / f"format_{FORMAT_VERSION}").mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder):  # So that flags.cfg holds no path of this machine.
        for name in RUNS.keys() - {path.name for path in folder.iterdir()}:
            root = train(name, f"--algorithm={name}", SHARED, RUNS[name]).root_dir
            shutil.rmtree(root / "tensorboard")  # A resume makes it anew.
            (root / ".lock").unlink(missing_ok=True)
