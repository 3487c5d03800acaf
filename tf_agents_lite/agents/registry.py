"""Finds the algorithms, and turns settings into a run's two configs. No TensorFlow here."""

import dataclasses
import functools
import importlib
import pkgutil
from collections.abc import Iterator, Sequence

from tf_agents_lite import agents
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AgentConfig, with_schedule
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.settings.flagfile import Setting
from tf_agents_lite.settings.options import Option, Options, describe, option
from tf_agents_lite.settings.presets import nearest
from tf_agents_lite.settings.resolve import Parse, build, find_option, options_of, read_values
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.user_code import import_modules


@dataclasses.dataclass(frozen=True, kw_only=True)
class AlgorithmChoice(Options):
    algorithm: str = option(
        "ddpg", "The algorithm to train. Give it together with --help to see its flags."
    )


def algorithms() -> dict[str, type[AgentConfig]]:
    """Every config class that names an algorithm, a user's own included."""
    _import_configs()
    named = (cls for cls in _descendants(AgentConfig) if "algorithm" in vars(cls))
    return {cls.algorithm: cls for cls in sorted(named, key=lambda cls: cls.algorithm)}


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith(f"{agents.__name__}.")


def class_name(config: AgentConfig) -> str | None:
    """What a run stores of a user's config class, whose `algorithm` may be an inherited one."""
    cls = type(config)
    return None if is_built_in(cls) else f"{cls.__module__}:{cls.__qualname__}"


def stored_class(name: str) -> type[AgentConfig]:
    """The class behind a `class_name`. A script's is found once the script is imported."""
    module, _, qualname = name.partition(":")

    def defined() -> list[type[AgentConfig]]:
        found = [x for x in _descendants(AgentConfig) if x.__qualname__ == qualname]
        own = [x for x in found if not is_built_in(x)]
        return [x for x in own if x.__module__ == module] or own

    if not defined() and module != "__main__":
        import_modules([module])
    if not defined():
        raise UserError(
            f"The run was trained with your class {qualname}, which is not defined here. Name the "
            "module that defines it with --imports."
        )
    return defined()[-1]


def built_in(settings: Sequence[Setting]) -> type[AgentConfig]:
    """The chosen algorithm. Where a user's class has taken its name, the package's own."""
    chosen = chosen_algorithm([setting for setting in settings if setting.name != "imports"])
    named = (x for x in _descendants(AgentConfig) if vars(x).get("algorithm") == chosen.algorithm)
    return next(filter(is_built_in, named), chosen)


def import_named_modules(settings: Sequence[Setting]) -> None:
    imports = [setting for setting in settings if setting.name == "imports"]
    import_modules(read_values(imports, describe(RunConfig)).get("imports", ()))


def chosen_algorithm(settings: Sequence[Setting]) -> type[AgentConfig]:
    import_named_modules(settings)
    choices = [setting for setting in settings if setting.name == "algorithm"]
    name = AlgorithmChoice(**read_values(choices, describe(AlgorithmChoice))).algorithm
    known = algorithms()
    if name not in known:
        hint = nearest(name, known) or f" The algorithms are {', '.join(known)}."
        hint += " One of your own needs --imports=MODULE."
        raise UserError(f"{choices[-1].origin}Unknown --algorithm={name}.{hint}")
    return known[name]


def configure(
    settings: Sequence[Setting],
    parse: Parse = Option.parse,
    config_class: type[AgentConfig] | None = None,
) -> tuple[RunConfig, AgentConfig]:
    config_class = config_class or chosen_algorithm(settings)
    options = options_of(AlgorithmChoice, RunConfig, config_class)
    for setting in settings:
        if find_option(setting, options) is None:
            _refuse_if_foreign(setting, config_class.algorithm)
    values = read_values(settings, options, parse)
    return build(RunConfig, values), build(config_class, values)


def flags_as_text(run: RunConfig, config: AgentConfig) -> dict[str, str]:
    """Every flag, without secrets."""
    config = with_schedule(config, run.num_env_steps)
    return {"algorithm": config.algorithm, **run.as_text(), **config.as_text()}


def exact_flags(run: RunConfig, config: AgentConfig) -> dict[str, str]:
    """Every flag as it was given, for a resume."""
    values, options = vars(run) | vars(config), options_of(RunConfig, type(config))
    return {"algorithm": config.algorithm} | {k: x.format(values[k]) for k, x in options.items()}


def check_env(config: AgentConfig, spec: EnvSpec) -> None:
    """Refuses an environment that the algorithm cannot serve, and names those that can."""
    try:
        config.check_env(spec)
    except UserError as error:
        able = [
            name
            for name, cls in algorithms().items()
            if name != config.algorithm and _serves(cls(), spec)
        ]
        hint = f" Algorithms that do: {', '.join(able)}." if able else ""
        raise UserError(
            f"{config.algorithm} does not support this environment: {error}{hint}"
        ) from None


def _serves(config: AgentConfig, spec: EnvSpec) -> bool:
    try:
        config.check_env(spec)
    except UserError:
        return False
    return True


def _refuse_if_foreign(setting: Setting, algorithm: str) -> None:
    owners = [name for name, cls in algorithms().items() if find_option(setting, describe(cls))]
    if owners:
        raise UserError(
            f"{setting.origin}--{setting.name} is a flag of {', '.join(owners)}, "
            f"not of {algorithm}."
        )


@functools.cache
def _import_configs() -> None:
    for module in pkgutil.iter_modules(agents.__path__):
        if module.ispkg:
            importlib.import_module(f"{agents.__name__}.{module.name}.config")


def _descendants(cls: type[AgentConfig]) -> Iterator[type[AgentConfig]]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
