"""Writes a run's policy as a SavedModel, checks it against the live policy, and prints its path.

python -m tf_agents_lite.cli.export --root_dir=runs/mine --tflite
"""

import dataclasses
import sys

from tf_agents_lite import api
from tf_agents_lite.cli import flags
from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.flagfile import read_arguments
from tf_agents_lite.settings.options import option
from tf_agents_lite.settings.run import UserCodeConfig


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExportOptions(UserCodeConfig):
    root_dir: str = option("", "The folder of the run to export.", path=True)
    output_dir: str | None = option(
        None,
        "The folder in which the next numbered SavedModel is written. By default the run's "
        "saved_model/.",
        path=True,
    )
    best: bool = option(
        False, "Export the policy of the best periodic evaluation, and not the final policy."
    )
    with_critic: bool = option(False, "Also export the critic, as the signature named value.")
    tflite: bool = option(False, "Also write model.tflite into the SavedModel's folder.")
    onnx: bool = option(
        False, "Also write model.onnx into the SavedModel's folder, or AGENT.onnx for a team."
    )

    def validate(self) -> None:
        if not self.root_dir:
            raise UserError("Give the run folder as --root_dir.")


@flags.binary()
def main() -> None:
    options = flags.parse_options(ExportOptions, read_arguments(sys.argv[1:]), __doc__)
    print(api.export(**dataclasses.asdict(options)))


if __name__ == "__main__":
    main()
