"""The options of a run that do not depend on its algorithm."""

import dataclasses
from typing import Any

from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.options import Options, option
from tf_agents_lite.settings.user_code import name_of

COMPILE_MODES = ("xla", "graph", "eager")
VECTORIZATIONS = ("auto", "sync", "async", "native")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClusterConfig(Options):
    """What reaches an existing Dask cluster."""

    scheduler: str | None = option(
        None,
        "The address of an existing Dask cluster's scheduler, as tls://HOST:PORT or "
        "tcp://HOST:PORT.",
        affects="nothing",
    )
    tls_ca_file: str | None = option(
        None,
        "The file of the Dask cluster's certificate authority. Without the three TLS flags, "
        "Dask's own configuration applies.",
        path=True,
        affects="nothing",
    )
    tls_cert: str | None = option(
        None,
        "The file of the TLS certificate that this program shows to the Dask cluster.",
        path=True,
        affects="nothing",
    )
    tls_key: str | None = option(
        None, "The file of the private key for --tls_cert.", path=True, affects="nothing"
    )

    def validate(self) -> None:
        if self.tls_ca_file or self.tls_cert or self.tls_key:
            if not (self.tls_ca_file and self.tls_cert):
                raise UserError("TLS needs both --tls_ca_file and --tls_cert.")
            if not (self.scheduler or "").startswith("tls://"):
                raise UserError("The TLS flags need a --scheduler that starts with tls://.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImportsConfig(Options):
    imports: tuple[str, ...] = option(
        (),
        "Your own Python modules to import at the start, separated by commas. They may define "
        "algorithms or register environments. The run folder remembers them.",
        affects="nothing",
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class UserCodeConfig(ImportsConfig):
    networks: str | None = option(
        None,
        "Your own Keras networks, as module:NAME. NAME is a dict from a role, such as actor, to a "
        "model or to a function that builds one. The run folder remembers this flag.",
        affects="nothing",
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunConfig(UserCodeConfig, ClusterConfig):
    """The settings that every algorithm has. Each field is also a flag of `train`."""

    env: str | Any = option(
        "Pendulum-v1",
        "The environment: a Gymnasium or PettingZoo id (also as module:Id), your own "
        "package.module:factory, or a built-in one such as mpe/simple_spread.",
        takes_objects=True,
    )
    env_kwargs: dict[str, Any] = option(
        {},
        "The environment's keyword arguments, as JSON. ${env:NAME} in a string stands for that "
        "environment variable.",
    )
    wrappers: list[Any] = option(
        [],
        'Wrappers for the environment, innermost first, as a JSON list of "module:Wrapper" or '
        '{"module:Wrapper": {keyword arguments}}.',
    )
    info_keys: tuple[str, ...] = option(
        (),
        "Keys of the environment's info dict to log at the end of each episode, separated by "
        "commas.",
        affects="summary",
    )
    env_timeout_seconds: float = option(
        300.0,
        "With --vectorization=async, the seconds that a step or a reset may take before the run "
        "saves a checkpoint and stops.",
        above=0,
        affects="nothing",
    )
    vectorization: str = option(
        "auto",
        "Where parallel Python environments run. sync: in this process. async: each in a "
        "subprocess. native: in the Gymnasium environment's own vector class. auto: as sync, but "
        "Gymnasium's classic control trains in a faster compiled twin.",
        choices=VECTORIZATIONS,
    )
    channel_size: int | None = option(
        None,
        "Adds a communication channel with this many symbols between the agents. 0 means no "
        "channel. By default only the comm/ environments have one.",
        at_least=0,
        at_most=4096,
    )
    root_dir: str | None = option(
        None,
        "The folder for checkpoints, logs and the export. By default a new one under runs/. If it "
        "holds a run, that run resumes.",
        path=True,
        affects="nothing",
    )
    name: str | None = option(
        None,
        "The run's label in reports. Runs with the same label count as seeds of one method.",
        affects="nothing",
        remembered=True,
    )
    seed: int = option(
        0,
        "The random seed for the weights, exploration, replay sampling and the environment.",
        at_least=0,
    )
    num_env_steps: int = option(
        100_000,
        "Environment steps to train for, summed over the parallel environments. A step counts "
        "once, however many agents act in it.",
        at_least=1,
        affects="length",
    )
    num_episodes: int | None = option(
        None,
        "Stop early after this many training episodes. It is checked every --log_period_steps.",
        at_least=1,
        affects="length",
    )
    stop_at_return: float | None = option(
        None,
        "Stop early, once the mean return of a periodic evaluation is at least this.",
        affects="length",
    )
    init_from: str | None = option(
        None,
        "The weights that this new run starts from: a run folder for its latest, RUN/best for its "
        "best, or one folder of RUN/checkpoints.",
        path=True,
        remembered=True,
    )
    compile: str | None = option(
        None,
        "How TensorFlow runs the policy and the update. xla: compiled with XLA. graph: as a plain "
        "tf.function. eager: line by line, for a debugger. By default the algorithm chooses.",
        choices=COMPILE_MODES,
        affects="nothing",
    )
    threads: int | None = option(
        None,
        "CPU threads for one TensorFlow operation. 0 means every core. By default the "
        "command-line programs let the algorithm choose, and the Python API keeps TensorFlow's "
        "setting.",
        at_least=0,
        affects="nothing",
    )
    overlap_updates: bool = option(
        False,
        "Collect the next rollout while a second thread trains on the last one. The policy that "
        "acts is then one round of updates behind.",
        resumable=True,
    )
    log_period_steps: int = option(
        1_000,
        "Environment steps between two rows of training metrics.",
        at_least=1,
        affects="nothing",
    )
    checkpoint_period_steps: int = option(
        50_000, "Environment steps between checkpoints.", at_least=1, affects="nothing"
    )
    keep_checkpoints: int | None = option(
        None,
        "How many of the latest checkpoints to keep. By default 2, or on a resume as many as "
        "before.",
        at_least=1,
        affects="nothing",
        remembered=True,
        fallback=2,
    )
    eval_period_steps: int = option(
        10_000,
        "Environment steps between the periodic evaluations, which give the learning curve and "
        "pick the best policy. 0 turns them off.",
        at_least=0,
        affects="nothing",
    )
    eval_episodes: int = option(
        10, "Episodes in each periodic evaluation during training.", at_least=1, affects="nothing"
    )
    final_eval_episodes: int | None = option(
        None,
        "Episodes in the final evaluation, which gives the reported score. By default 100, or "
        "1,000 if episodes have 25 steps or fewer.",
        at_least=1,
        affects="summary",
    )
    num_eval_envs: int | None = option(
        None,
        "Parallel environments for evaluation. By default 10, or 100 for a compiled environment. "
        "With 0, evaluation uses the training environments and restarts their episodes.",
        at_least=0,
        affects="summary",
    )
    eval_env_kwargs: dict[str, Any] = option(
        {},
        "Keyword arguments for evaluation's environments, as JSON. They override --env_kwargs key "
        "by key.",
        affects="score",
    )
    max_eval_episode_steps: int | None = option(
        None,
        "Steps after which an evaluation episode is cut short, and counted in episodes_cut. By "
        "default the environment's time limit, or 10,000 if it has none.",
        at_least=1,
        affects="score",
    )
    progress: bool = option(True, "Show a progress bar.", affects="nothing")
    profile: bool = option(
        False,
        "Log and print how the time splits between the environment, the policy, the replay buffer "
        "and the update.",
        affects="nothing",
    )
    num_actors: int = option(
        0,
        "Remote actors: Dask worker processes that collect rollouts, each with --num_envs "
        "environments. Without --scheduler they run on this machine. With 0, the training process "
        "collects its own rollouts.",
        at_least=0,
        resumable=True,
    )
    actor_timeout_seconds: float = option(
        60.0,
        "Seconds that a remote actor may take for one rollout before it is replaced.",
        above=0,
        affects="nothing",
    )
    actor_restarts: int = option(
        3,
        "How often a remote actor may be replaced before the run stops. The count starts again "
        "after 100 rollouts without a failure of that actor.",
        at_least=0,
        affects="nothing",
    )
    actor_lag_limit: int | None = option(
        None,
        "Discard a remote actor's rollout as stale if more than this many other rollouts arrived "
        "while it was being collected. By default 10 times --num_actors.",
        at_least=1,
        resumable=True,
    )
    worker_wait_seconds: float = option(
        120.0,
        "Seconds that the Dask cluster may have no worker before the run saves and stops.",
        above=0,
        affects="nothing",
    )

    @property
    def env_name(self) -> str:
        return self.env if isinstance(self.env, str) else name_of(self.env)

    @property
    def python_vectorization(self) -> str:
        """That of the environment itself, as opposed to a compiled twin."""
        return "sync" if self.vectorization == "auto" else self.vectorization

    @property
    def env_is_object(self) -> bool:
        """Whether `env` is the one copy that there is, and not a way to make copies."""
        return not isinstance(self.env, str) and not callable(self.env)

    def validate(self) -> None:
        super().validate()
        if self.stop_at_return is not None and not self.eval_period_steps:
            raise UserError("--stop_at_return needs an --eval_period_steps above 0.")
        if self.eval_env_kwargs and self.num_eval_envs == 0:
            raise UserError("--eval_env_kwargs needs a --num_eval_envs above 0.")
        for name in ("env_kwargs", "eval_env_kwargs", "num_eval_envs", "num_actors"):
            if self.env_is_object and getattr(self, name):
                raise UserError(f"{name} needs env to be a function that makes an environment.")
        if self.overlap_updates and self.num_actors:
            raise UserError(
                "--overlap_updates is for a run in one process. Remote actors always collect "
                "while the learner trains, so with --num_actors give --nooverlap_updates."
            )
        if self.scheduler and not self.num_actors:
            raise UserError(
                "--scheduler needs --num_actors, the number of remote actors to run on that "
                "cluster."
            )
