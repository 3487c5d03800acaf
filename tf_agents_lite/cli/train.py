"""Trains an agent, or resumes, and leaves a SavedModel.

    python train.py --preset=ddpg_pendulum
    tfal-train --algorithm=ddpg --env=Pendulum-v1 --root_dir=runs/mine

--preset=NAME gives a ready-made set of flags, and --flagfile=FILE reads flags
from a file. Later flags override earlier ones. The algorithms and the presets
are listed at the end. The defaults shown are the algorithm's, not a preset's.
"""

import math
import sys
from typing import Any

from tf_agents_lite import api
from tf_agents_lite.agents import registry
from tf_agents_lite.cli import flags
from tf_agents_lite.cli.topics import by_topic
from tf_agents_lite.runs.run_folder import remembered
from tf_agents_lite.settings.flagfile import read_arguments
from tf_agents_lite.settings.presets import preset_names
from tf_agents_lite.settings.resolve import options_of
from tf_agents_lite.settings.run import RunConfig


@flags.binary()
def main() -> None:
    settings = read_arguments(sys.argv[1:])
    settings = [*remembered(settings), *settings]
    if flags.wants_help(settings):
        config_class = registry.chosen_algorithm(settings)
        options = options_of(registry.AlgorithmChoice, RunConfig, config_class)
        flags.exit_with_help(
            __doc__,
            by_topic(options, config_class.algorithm),
            f"Algorithms: {', '.join(registry.algorithms())}",
            f"Presets: {', '.join(preset_names())}",
        )
    run, config = registry.configure(settings, flags.parse_with_absl)
    result = api.train(run, config)
    summary = result.summary
    print(
        f"{_headline(summary['eval'], summary['random'])}, after "
        f"{summary['env_steps']:,} steps at {summary['steps_per_second']:,.0f} a second.\n"
        f"Run folder: {result.root_dir}\nSavedModel: {result.saved_model}"
    )
    if run.profile:
        _print_profile(summary)


def _headline(score: dict[str, Any], random: dict[str, Any]) -> str:
    if "nash_conv" in score:
        return f"NashConv {score['nash_conv']:.4g} (a random policy: {random['nash_conv']:.4g})"
    # Only where the players' payoffs have a constant sum does the return of self-play say nothing.
    constant = math.isclose(score["return_mean"], random["return_mean"], abs_tol=1e-6)
    if constant and "wins" in (match := score.get("against", {}).get("random", {})):
        shares = (f"{match[outcome]:.1%} {outcome}" for outcome in ("wins", "draws", "losses"))
        return f"Against a random player: {', '.join(shares)}"
    if constant and "against" in score:
        won = (f"{x['big_blinds_per_hand']:+.3g} from {k}" for k, x in score["against"].items())
        return f"Won, in big blinds a hand, {', '.join(won)}"
    cut = f", of which {score['episodes_cut']} were cut" if "episodes_cut" in score else ""
    return (
        f"Return {score['return_mean']:.4g} over {score['episodes']} episodes{cut} "
        f"(a random policy: {random['return_mean']:.4g})"
    )


def _print_profile(summary: dict[str, Any]) -> None:
    seconds = summary["profile_seconds"]
    for part, spent in seconds.items():
        share, each = spent / sum(seconds.values()), 1e6 * spent / summary["env_steps"]
        print(f"{part:12}{share:6.1%}{each:10.1f} microseconds a step")
    print(f"{'compiling':12}{summary['compile_seconds']:6.1f} seconds, once")


if __name__ == "__main__":
    main()
