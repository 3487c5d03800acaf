"""Plays hands of an OpenSpiel game in the terminal, against an exported policy.

python -m tf_agents_lite.cli.play --saved_model=runs/kuhn/saved_model --hands=5
"""

import dataclasses
import sys

from tf_agents_lite import api
from tf_agents_lite.cli import flags
from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.flagfile import read_arguments
from tf_agents_lite.settings.options import option
from tf_agents_lite.settings.run import ImportsConfig


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlayOptions(ImportsConfig):
    saved_model: str = option(
        "", "The SavedModel to play against, or a folder of numbered SavedModels.", path=True
    )
    hands: int = option(5, "How many hands, or games, to play.", at_least=1)
    seed: int | None = option(
        None, "The random seed for the cards. By default they differ each time.", at_least=0
    )

    def validate(self) -> None:
        if not self.saved_model:
            raise UserError("Give the policy as --saved_model.")


@flags.binary()
def main() -> None:
    options = flags.parse_options(PlayOptions, read_arguments(sys.argv[1:]), __doc__)
    api.play(**dataclasses.asdict(options))


if __name__ == "__main__":
    main()
