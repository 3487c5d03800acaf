"""The order in which `train --help` lists its flags: by topic, the usual ones first."""

import fnmatch
from collections.abc import Mapping

from tf_agents_lite.settings.options import Option

# A flag goes under the first topic that names it, and {} stands for the algorithm.
TOPICS = {
    "The usual flags": "algorithm env num_env_steps root_dir seed num_envs gamma learning_rate "
    "actor_learning_rate critic_learning_rate batch_size hidden_sizes",
    "The update of {}": "",  # Every flag that no topic names, so also a user's own.
    "Networks": "networks network activation layer_norm lstm_* history_length chunk_length "
    "branch_sizes share_* separate_value critic_action_layer encoder* freeze_encoder "
    "gaussian_actor normalize_observations",
    "Exploration": "exploration noise* random_steps epsilon final_epsilon epsilon_* "
    "initial_log_std logit_noise",
    "Rollouts and the replay buffer": "unroll_length replay_capacity warmup_steps "
    "update_period_steps updates_per_round priority_* policy_lag trajectory_store keep_rounds",
    "Optimizer and schedules": "optimizer *learning_rate* schedule_steps clip_norm "
    "clip_per_tensor actor_weight_decay adam_* rmsprop_*",
    "Environment": "env_kwargs wrappers vectorization env_timeout_seconds channel_size",
    "Evaluation": "eval_period_steps eval_episodes *eval*",
    "Starting and stopping": "imports init_from num_episodes stop_at_return",
    "Logs and checkpoints": "name log_period_steps info_keys *checkpoint* progress",
    "Speed": "compile threads overlap_updates profile",
    "Remote actors": "num_actors scheduler delivery_steps actor_lag_limit actor_timeout_seconds "
    "actor_restarts worker_wait_seconds tls_*",
}


def by_topic(options: Mapping[str, Option], algorithm: str) -> dict[str, list[Option]]:
    left, topics = dict(options), {}
    for title, patterns in TOPICS.items():
        topics[title.format(algorithm)] = [
            left.pop(name) for pattern in patterns.split() for name in fnmatch.filter(left, pattern)
        ]
    topics[f"The update of {algorithm}"] = list(left.values())
    return {title: listed for title, listed in topics.items() if listed}
