"""Scores a run folder or a SavedModel over fresh episodes, and prints the result as JSON.

python -m tf_agents_lite.cli.evaluate --root_dir=runs/mine --video=mine.gif
python -m tf_agents_lite.cli.evaluate --saved_model=runs/mine/saved_model/1
"""

import dataclasses
import json
import os
import sys
from typing import Any

from tf_agents_lite import api
from tf_agents_lite.cli import flags
from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.flagfile import read_arguments
from tf_agents_lite.settings.options import option
from tf_agents_lite.settings.run import UserCodeConfig


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluateOptions(UserCodeConfig):
    root_dir: str | None = option(None, "The folder of the run to evaluate.", path=True)
    saved_model: str | None = option(
        None,
        "A SavedModel to evaluate in place of a run, or a folder of numbered SavedModels.",
        path=True,
    )
    episodes: int | None = option(
        None,
        "Episodes to play. By default 100, or 1,000 if episodes have 25 steps or fewer.",
        at_least=1,
    )
    seed: int | None = option(
        None, "The random seed of the evaluation episodes. By default the run's seed.", at_least=0
    )
    best: bool = option(
        False, "Evaluate the policy of the best periodic evaluation, and not the final policy."
    )
    video: str | None = option(
        None, "Also record a video of one episode in this .gif or .mp4 file.", path=True
    )
    message_plot: str | None = option(
        None, "Also plot each speaker's messages against its input in this .png file.", path=True
    )
    sides: tuple[str, ...] = option(
        (),
        "Cross-play, as SIDE=FOLDER,...: takes the policy of a side or an agent from another run "
        "or export.",
    )
    env: str | None = option(
        None, "Evaluate in this environment. By default the one that the run trained in."
    )
    env_kwargs: dict[str, Any] | None = option(
        None, "The environment's keyword arguments, as JSON, in place of the run's."
    )
    wrappers: list[Any] | None = option(
        None, "The environment's wrappers, as a JSON list, in place of the run's."
    )
    info_keys: tuple[str, ...] | None = option(
        None,
        "Keys of the environment's info dict to average over the ends of episodes. By default the "
        "run's.",
    )
    num_eval_envs: int | None = option(
        None,
        "Parallel environments to play in. By default as many as the run's evaluations had.",
        at_least=1,
    )
    max_eval_episode_steps: int | None = option(
        None, "Steps after which an episode is cut short. By default the run's limit.", at_least=1
    )

    def validate(self) -> None:
        if bool(self.root_dir) == bool(self.saved_model):
            raise UserError("Give either --root_dir or --saved_model.")
        if not all("=" in side for side in self.sides):
            raise UserError("Write --sides as SIDE=FOLDER, as in --sides=adversary=runs/other.")


@flags.binary()
def main() -> None:
    options = flags.parse_options(EvaluateOptions, read_arguments(sys.argv[1:]), __doc__)
    if options.video:
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # pygame would look for a screen.
    given = dataclasses.asdict(options)
    given["sides"] = dict(side.split("=", 1) for side in options.sides)
    folders = given.pop("root_dir"), given.pop("saved_model")
    score = api.evaluate(folders[0] or folders[1], **given)
    print(json.dumps(score, indent=2))


if __name__ == "__main__":
    main()
