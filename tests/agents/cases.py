"""For each algorithm, a task whose best return is 1, and settings that learn it at once."""

from tests.support import toy

REPLAY = (
    "--num_envs=16 --update_period_steps=8 --batch_size=32 --warmup_steps=64 --replay_capacity=999"
)
UNROLL = f"{toy('Guess')} --num_envs=8 --unroll_length=4 --learning_rate=0.02"
TEAM = f"{toy('TeamGuess')} {REPLAY}"

_FLAGS = {
    "ddpg": f"{toy('Guess', continuous=True)} {REPLAY} --noise=ou --noise_scale=0.4 "
    "--actor_learning_rate=3e-3 --critic_learning_rate=0.02 --priority_alpha=0.5",
    "maddpg": TEAM,
    "matd3": f"{TEAM} --smoothing_std=0.1 --hidden_sizes=32 --batch_size=64",
    "td3": f"{toy('Guess', continuous=True)} {REPLAY} --learning_rate=0.01 --random_steps=64 "
    "--noise_scale=0.4",
    "dqn": f"{toy('Guess')} {REPLAY} --learning_rate=0.01 --epsilon_steps=1000",
    "bdq": f"{toy('Guess')} {REPLAY} --branch_sizes=8 --learning_rate=0.01",
    "independent_q": f"{TEAM} --learning_rate=0.01",
    "bilevel": f"{TEAM} --leader_learning_rate=0.02 --follower_learning_rate=0.02 "
    "--actor_learning_rate=0.01 --epsilon=0.5 --entropy_coeff=0.2",
    "sac": f"{toy('Guess', continuous=True)} {REPLAY} --learning_rate=0.01 --temperature=0.1",
    "ppo": f"{UNROLL} --epochs=2 --batch_size=16 --lstm_size=4 --chunk_length=2 "
    "--normalize_rewards",
    "mappo": f"{UNROLL} {toy('TeamGuess')} --epochs=2 --learning_rate=0.01",
    "impala": f"{UNROLL} --policy_lag=1",
    "appo": UNROLL,
    "impact": f"{UNROLL} --ring_size=3 --kl_loss --kl_coeff=0.1",
    "comm_impala": f"{UNROLL} {toy('TeamGuess', length=1)} --channel_size=3 --lstm_size=8 "
    "--lstm_feedback --cpc --cpc_horizon=2 --cpc_coeff=0.01 --nomask_extra_terms",
    "masked_ac": f"{toy('TurnGuess')} --num_envs=8 --batch_size=16 --actor_learning_rate=0.02 "
    "--critic_learning_rate=0.02 --critic_tau=0.5 --tau=0.5 --opponent=pool --snapshot_period=3",
}
CASES = {name: f"--algorithm={name} --hidden_sizes=16 {flags}" for name, flags in _FLAGS.items()}
FAMILIES = ("ddpg", "matd3", "bdq", "bilevel", "impact", "comm_impala", "masked_ac", "ppo", "sac")
