"""The options of a run that do not depend on its algorithm."""

import dataclasses
from typing import Any

from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.options import Options, option
from tf_agents_lite.settings.user_code import name_of

COMPILE_MODES = ("xla", "graph", "eager")
VECTORIZATIONS = ("sync", "async", "native")
# A finished run is scored again when one of these changes.
SCORING_FLAGS = (
    "final_eval_episodes",
    "num_eval_envs",
    "eval_env_kwargs",
    "max_eval_episode_steps",
    "info_keys",
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClusterConfig(Options):
    """What reaches an existing Dask cluster."""

    scheduler: str | None = option(
        None, "A Dask scheduler's address, as tls://HOST:PORT or tcp://HOST:PORT.", resumable=True
    )
    tls_ca_file: str | None = option(
        None,
        "The cluster's certificate authority. Without the three TLS flags, Dask's own "
        "configuration applies.",
        path=True,
        resumable=True,
    )
    tls_cert: str | None = option(None, "This client's certificate.", path=True, resumable=True)
    tls_key: str | None = option(None, "Its private key.", path=True, resumable=True)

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
        "Modules of your own to import first, which may define algorithms or register "
        "environments. A run remembers them.",
        resumable=True,
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class UserCodeConfig(ImportsConfig):
    networks: str | None = option(
        None,
        "Your own Keras networks, as module:NAME of a mapping from role to model or to a function "
        "that builds one. A run remembers it.",
        resumable=True,
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunConfig(UserCodeConfig, ClusterConfig):
    env: str | Any = option(
        "Pendulum-v1",
        "A Gymnasium id (also module:Id), package.module:factory, or a built-in such as "
        "mpe/simple_spread.",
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
        "Keys of the environment's info to log, by their values at each episode's end.",
        resumable=True,
    )
    env_timeout_seconds: float = option(
        300.0,
        "With --vectorization=async, the seconds that a step or a reset may take before the run "
        "saves and stops.",
        above=0,
        resumable=True,
    )
    vectorization: str = option(
        "sync",
        "How copies of a Gymnasium environment run: in this process, each in a subprocess, or "
        "in the environment's own vector class.",
        choices=VECTORIZATIONS,
    )
    channel_size: int | None = option(
        None,
        "Symbols of a message channel between the agents; 0 is none. By default only the comm/ "
        "tasks have one.",
        at_least=0,
        at_most=4096,
    )
    root_dir: str | None = option(
        None,
        "The run's folder; a new one under runs/ by default. An existing run resumes.",
        path=True,
        resumable=True,
    )
    name: str | None = option(
        None, "The label that groups this run with its other seeds in reports.", resumable=True
    )
    seed: int = option(0, "Seeds weights, exploration, replay and the environment.", at_least=0)
    num_env_steps: int = option(
        100_000,
        "The budget. A step is one step of one copy, however many agents act in it.",
        at_least=1,
        resumable=True,
    )
    num_episodes: int | None = option(
        None,
        "Stop early, at the first row of metrics after this many training episodes have ended.",
        at_least=1,
        resumable=True,
    )
    stop_at_return: float | None = option(
        None,
        "Stop early, once the mean return of a periodic evaluation is at least this.",
        resumable=True,
    )
    init_from: str | None = option(
        None, "A run folder whose latest weights this run starts from.", path=True, resumable=True
    )
    compile: str | None = option(
        None,
        "How steps run: xla, graph, or eager for a debugger. By default the algorithm chooses.",
        choices=COMPILE_MODES,
        resumable=True,
    )
    threads: int | None = option(
        None,
        "CPU threads for one TensorFlow operation; 0 is every core. By default the binaries let "
        "the algorithm choose, and the Python API leaves TensorFlow's setting as it is.",
        at_least=0,
        resumable=True,
    )
    overlap_updates: bool = option(
        False,
        "Step the environments while the learner updates, on a second thread. The policy then "
        "acts on weights that are one round of updates old.",
        resumable=True,
    )
    log_period_steps: int = option(
        1_000, "Environment steps between rows of metrics.", at_least=1, resumable=True
    )
    checkpoint_period_steps: int = option(
        50_000, "Environment steps between checkpoints.", at_least=1, resumable=True
    )
    keep_checkpoints: int = option(2, "Checkpoints to keep.", at_least=1, resumable=True)
    eval_period_steps: int = option(
        10_000,
        "Environment steps between the evaluations that draw the curve and pick the best "
        "policy; 0 is never.",
        at_least=0,
        resumable=True,
    )
    eval_episodes: int = option(
        10, "Episodes in each of those evaluations.", at_least=1, resumable=True
    )
    final_eval_episodes: int | None = option(
        None,
        "Episodes behind the reported score. By default 100, or 1,000 where episodes have 25 "
        "steps or fewer.",
        at_least=1,
        resumable=True,
    )
    num_eval_envs: int | None = option(
        None,
        "Parallel environments that evaluation makes. By default 10, or 100 of a built-in world. "
        "With 0 it uses the training environments, whose running episodes then start again.",
        at_least=0,
        resumable=True,
    )
    eval_env_kwargs: dict[str, Any] = option(
        {},
        "Keyword arguments for evaluation's environments, as JSON. They override --env_kwargs key "
        "by key.",
        resumable=True,
    )
    max_eval_episode_steps: int | None = option(
        None,
        "Steps after which an evaluation episode is cut, and counted in episodes_cut. By default "
        "the environment's time limit, or 10,000 if it has none.",
        at_least=1,
        resumable=True,
    )
    progress: bool = option(True, "Show a progress bar.", resumable=True)
    profile: bool = option(
        False, "Log and print how the time splits between the parts of a step.", resumable=True
    )
    num_actors: int = option(
        0,
        "Actors on Dask, each with --num_envs copies; 0 is one process. Without --scheduler they "
        "run on this machine.",
        at_least=0,
        resumable=True,
    )
    actor_timeout_seconds: float = option(
        60.0, "An actor that takes longer over a request is replaced.", above=0, resumable=True
    )
    actor_restarts: int = option(
        3, "Times in short succession that an actor may be replaced.", at_least=0, resumable=True
    )
    actor_lag_limit: int | None = option(
        None,
        "A delivery that more than this many others overtook is dropped. By default 10 for each "
        "actor.",
        at_least=1,
        resumable=True,
    )
    worker_wait_seconds: float = option(
        120.0, "How long the cluster may be without a worker.", above=0, resumable=True
    )

    @property
    def env_name(self) -> str:
        return self.env if isinstance(self.env, str) else name_of(self.env)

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
                "--overlap_updates is for a run in one process. Actors always overlap the "
                "updates, so with --num_actors give --nooverlap_updates."
            )
        if self.scheduler and not self.num_actors:
            raise UserError("--scheduler needs --num_actors, the most actors to place on it.")
