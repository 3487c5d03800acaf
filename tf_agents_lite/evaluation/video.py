"""Records an episode as a GIF or a video, at the environment's own frame rate."""

import contextlib
import dataclasses
import itertools
from pathlib import Path

import gymnasium
import numpy as np

from tf_agents_lite import files
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.errors import import_extra, missing_extra
from tf_agents_lite.interface.policy import Policy
from tf_agents_lite.runners.collector import Collector, HostCollector, make_collector

LONGEST_VIDEO = 2_000
_FASTEST_GIF = 50  # Frames a second. Browsers slow a faster one down, so frames are left out.


def record_video(policy: Policy, request: EnvRequest, seed: int, path: Path) -> None:
    imageio = import_extra("imageio.v2", "video")
    if path.suffix != ".gif":
        import_extra("imageio_ffmpeg", "video")
    request = dataclasses.replace(request, copies=1, vectorization="sync", render=True)
    with contextlib.ExitStack() as cleanup:
        env = make_env(request)
        if not request.is_object:
            cleanup.callback(env.close)
        collector = make_collector(env, policy, policy.eval_mode, 1, "graph")
        collector.reset(seed)
        frames, rate = _frames(collector), env.frames_per_second
    with files.committed(path) as scratch:
        if path.suffix == ".gif":
            _write_gif(frames, rate, scratch)
        else:
            imageio.mimwrite(scratch, frames, fps=rate, macro_block_size=2)


def _write_gif(frames: list[np.ndarray], rate: float, path: Path) -> None:
    from PIL import Image

    every = -int(-rate // _FASTEST_GIF)
    # Pillow's default way to choose the colours takes up to 30 times as long.
    images = [
        Image.fromarray(x).quantize(method=Image.Quantize.FASTOCTREE) for x in frames[::every]
    ]
    # A GIF counts in hundredths of a second, so rounding must not add up.
    ends = [10 * round(100 * every * n / rate) for n in range(len(images) + 1)]
    durations = [b - a for a, b in itertools.pairwise(ends)]
    images[0].save(path, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0)


def _frames(collector: Collector) -> list[np.ndarray]:
    frames: list[np.ndarray] = []

    def draw() -> None:
        try:
            frames.append(np.array(collector.render()))
        except gymnasium.error.DependencyNotInstalled as error:
            raise missing_extra("What draws this environment", "video") from error

    collector.before_step = draw  # One `collect` of a turn-based game is many steps.
    while len(frames) < LONGEST_VIDEO:
        if not isinstance(collector, HostCollector):
            draw()
        if collector.collect().episode_over.any():
            break
    return frames
