"""What the binaries do, for Python programs. TensorFlow is imported by the first call."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf_agents_lite.agents.registry import configure
from tf_agents_lite.errors import UserError, heeding_masks
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.runtime import start_tensorflow
from tf_agents_lite.settings.flagfile import read_arguments
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.trainer import TrainResult as TrainResult
from tf_agents_lite.trainer import train as train

if TYPE_CHECKING:
    from tf_agents_lite.interface.agent import Agent
    from tf_agents_lite.networks.source import UserNetworks

PathLike = str | os.PathLike[str]


def load_preset(name: str, *flags: str) -> tuple[RunConfig, AgentConfig]:
    """Returns a preset's two configs. `flags` override it, as in `"--seed=1"`."""
    return configure(read_arguments([f"--preset={name}", *flags]))


def load(
    root_dir: PathLike,
    *,
    best: bool = False,
    networks: "UserNetworks | str | None" = None,
    imports: Sequence[str] = (),
) -> "Agent":
    """Returns the agent of a run's latest checkpoint. It makes no environment.

    Args:
        root_dir: The run's folder.
        best: Take the weights of the best periodic evaluation, and not the latest.
        networks: The `networks` that the run was trained with, if they were passed from Python.
        imports: Modules to import first, if the run does not remember those that it needs.
    """
    with _reading(root_dir) as path:
        from tf_agents_lite.runs.loading import load_run

        return load_run(path, best, networks, imports).agent


def evaluate(
    path: PathLike,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    best: bool = False,
    video: PathLike | None = None,
    message_plot: PathLike | None = None,
    sides: Mapping[str, PathLike] | None = None,
    env: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    wrappers: Sequence[Any] | None = None,
    info_keys: Sequence[str] | None = None,
    num_eval_envs: int | None = None,
    max_eval_episode_steps: int | None = None,
    networks: "UserNetworks | str | None" = None,
    imports: Sequence[str] = (),
) -> dict[str, Any]:
    """Plays new episodes, and returns their scores with the keys of `eval` in summary.json.

    Args:
        path: A run's folder, or a SavedModel's.
        episodes: How many to play. By default 100, or 1,000 if they have 25 steps or fewer.
        seed: The episodes' random seed. By default the run's.
        best: Take the policy of the best periodic evaluation, and not the final one.
        video: A .gif or .mp4 file in which to record one episode.
        message_plot: A .png file in which to plot each speaker's messages against its input.
        sides: Takes some agents from other runs, as in `{"adversary": "runs/other"}`.
        env: The environment to play in: a name, a function or an object. By default the run's.
        env_kwargs: The environment's keyword arguments, in place of the run's.
        wrappers: The environment's wrappers, in place of the run's.
        info_keys: Keys of the environment's info to average over the ends of episodes.
        num_eval_envs: Parallel environments to play in. By default as many as the run had.
        max_eval_episode_steps: Steps after which an episode is cut short.
        networks: As for `load`.
        imports: As for `load`.
    """
    if video is not None and Path(video).suffix not in (".gif", ".mp4"):
        raise UserError(f"--video must end in .gif or .mp4, and {video} does not.")
    if message_plot is not None and Path(message_plot).suffix != ".png":
        raise UserError(f"--message_plot must end in .png, and {message_plot} does not.")
    with _reading(path) as folder:
        from tf_agents_lite.evaluation import sources
        from tf_agents_lite.evaluation.evaluator import Evaluator
        from tf_agents_lite.evaluation.video import record_video

        given: dict[str, Any] = {"kwargs": env_kwargs, "wrappers": wrappers, "info_keys": info_keys}
        elsewhere = functools.partial(sources.changed, env=env, **given)

        def attempt(masked: frozenset[str]) -> dict[str, Any]:
            source = sources.load_source(folder, best, networks, imports, elsewhere, masked)
            if sides:
                guests = {side: _existing(guest) for side, guest in sides.items()}
                source = sources.with_sides(source, guests, best)
            request, policy = source.request, source.policy
            episode_seed = derive_seed(source.seed if seed is None else seed, "final")
            copies = 1 if request.is_object else num_eval_envs or source.copies
            evaluator = Evaluator(request, False, copies, max_eval_episode_steps or source.longest)
            with contextlib.closing(evaluator):
                sources.require_same_spaces(evaluator.env.spec, policy.spec, request.name)
                if message_plot is not None:
                    from tf_agents_lite.evaluation import messages

                    shares = messages.message_shares(evaluator, policy, episode_seed)
                    messages.write_message_plot(shares, Path(message_plot))
                score = evaluator.full_score(policy, episode_seed, episodes, source.agent)
            if video is not None:
                record_video(policy, request, episode_seed, Path(video))
            return score

        return heeding_masks(attempt)


def export(
    root_dir: PathLike,
    output_dir: PathLike | None = None,
    *,
    best: bool = False,
    with_critic: bool = False,
    tflite: bool = False,
    onnx: bool = False,
    networks: "UserNetworks | str | None" = None,
    imports: Sequence[str] = (),
) -> Path:
    """Writes a run's policy as the next numbered SavedModel, and returns that folder.

    Args:
        root_dir: The run's folder.
        output_dir: The folder of numbered SavedModels. By default the run's saved_model/.
        best: Take the policy of the best periodic evaluation, and not the final one.
        with_critic: Also export the critic, as the signature `value`.
        tflite: Also write model.tflite.
        onnx: Also write model.onnx, or AGENT.onnx for each agent of a team.
        networks: As for `load`.
        imports: As for `load`.
    """
    with _reading(root_dir) as path:
        from tf_agents_lite.runs.loading import load_run
        from tf_agents_lite.serving.saved_model import Exporter

        run, agent, _ = load_run(path, best, networks, imports)
        base = Path(output_dir).expanduser() if output_dir else RunFolder(path).saved_model
        return Exporter(agent, with_critic).write(run, base, tflite, onnx)


def play(
    saved_model: PathLike, *, hands: int = 5, seed: int | None = None, imports: Sequence[str] = ()
) -> None:
    """Lets a person play an OpenSpiel game against a policy, in the terminal."""
    with _reading(saved_model) as path:
        from tf_agents_lite.evaluation.sources import load_source

        source = load_source(path, imports=imports)
        family, _, game = source.request.name.partition("/")
        if family != "openspiel":
            raise UserError(
                f"Only openspiel/ games can be played, and {path} plays {source.request.name}."
            )
        from tf_agents_lite.envs.builtin.openspiel import human, load_game

        human.play_hands(load_game(game, source.request.kwargs), source.policy.ask, hands, seed)


@contextlib.contextmanager
def _reading(folder: PathLike) -> Iterator[Path]:
    """Checks the path first, so that a typo is answered before TensorFlow's slow import."""
    path = _existing(folder)
    start_tensorflow()
    from tf_agents_lite.interface.randomness import OwnGenerators

    with OwnGenerators():
        yield path


def _existing(folder: PathLike) -> Path:
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise UserError(f"There is no folder {path}.")
    return path
