"""What programs may rely on. `python -m tests.release.offered` adds new names to offered.txt."""

import contextlib
import dataclasses
import enum
import importlib
import inspect
import pkgutil
from pathlib import Path

import tests.conftest  # noqa: F401
import tf_agents_lite
from tf_agents_lite import losses
from tf_agents_lite.agents.registry import algorithms
from tf_agents_lite.cli import evaluate, export, play, report, reproduce
from tf_agents_lite.settings.options import describe
from tf_agents_lite.settings.presets import preset_names

PINNED = Path(__file__).with_suffix(".txt")
BINARIES = {
    "train": tf_agents_lite.RunConfig,
    "evaluate": evaluate.EvaluateOptions,
    "export": export.ExportOptions,
    "play": play.PlayOptions,
    "report": report.ReportOptions,
    "reproduce": reproduce.ReproduceOptions,
}
# What the manual imports from within the package, and the methods that it calls or overrides.
IMPORTS = {
    "agents.bdq.bdq": "BDQ BDQ.targets BDQ.td_loss",
    "agents.bilevel.bilevel": "Bilevel Bilevel.update",
    "agents.ddpg.ddpg": "DDPG DDPG.td_targets DDPG.critic_loss DDPG.actor_loss DDPG.learn",
    "agents.maddpg.maddpg": "MADDPG MADDPG.critic_step MADDPG.actor_step MADDPG.target_action "
    "MADDPG.learn",
    "agents.maddpg.matd3": "MATD3",
    "agents.masked_ac.masked_ac": "MaskedActorCritic MaskedActorCritic.update",
    "agents.ppo.mappo": "MAPPO",
    "agents.ppo.ppo": "PPO PPO.policy_loss PPO.value_loss PPO.gradient_step",
    "agents.sac.sac": "SAC SAC.td_targets SAC.critic_loss SAC.sample SAC.learn",
    "agents.vtrace.appo": "APPO",
    "agents.vtrace.comm_impala": "CommImpala",
    "agents.vtrace.impact": "Impact",
    "agents.vtrace.impala": "Impala Impala.vtrace Impala.learn",
    "trainer": "Trainer.__init__ Trainer.learn Trainer.close Event.stop",
    "envs.pettingzoo_view": "parallel_env",
    "envs.world": "World.start World.observe World.advance World.action_mask World.global_state "
    "World.final_measures World.draw",
    "interface.randomness": "Random.uniform Random.normal Random.integers Random.categorical",
    "interface.agent": "Agent Agent.__init__ Agent.update Update Agent.act Agent.reset "
    "Agent.value Agent.models",
    "interface.config": "ReplayConfig RoundConfig UnrollConfig",
    "interface.policy": "Decision Mode Policy Policy.__init__ Policy.act",
    "networks.layers": "mlp",
    "networks.optimizers": "RMSProp RMSProp.__init__ RMSProp.minimize",
    "settings.options": "option",
}


def offered():
    """Each group's names. A group is a list, or an import path with what it takes or holds."""
    groups = {f"flags of {k}": set(describe(v)) for k, v in BINARIES.items()}
    for name, config in algorithms().items():
        if config.__module__.startswith("tf_agents_lite"):
            groups[f"flags of {name}"] = set(describe(config))
    groups |= {"presets": set(preset_names()), "tf_agents_lite": set(tf_agents_lite.__all__)}
    # A pinned path counts for as long as it imports, wherever its definition has moved to.
    for path in {*_import_paths(), *(x for x in pinned() if x.startswith("tf_agents_lite."))}:
        with contextlib.suppress(ImportError, AttributeError):
            groups[path] = _members(pkgutil.resolve_name(path))
    return groups


def pinned():
    lines = (line.partition(":") for line in PINNED.read_text().splitlines())
    return {group: set(names.split()) for group, _, names in lines}


def _import_paths():
    for name in tf_agents_lite.__all__:
        if inspect.isfunction(getattr(tf_agents_lite, name)):
            yield f"tf_agents_lite.{name}"
    for module, names in IMPORTS.items():
        yield from (f"tf_agents_lite.{module}.{name}" for name in names.split())
    for module in pkgutil.iter_modules(losses.__path__, f"{losses.__name__}."):
        for name, value in vars(importlib.import_module(module.name)).items():
            if name[0] != "_" and getattr(value, "__module__", "") == module.name:
                yield f"{module.name}.{name}"


def _members(value):
    """An argument is NAME, with @PLACE if positional and ! if required."""
    if not inspect.isclass(value) or issubclass(value, tuple):
        return {
            x.name + f"@{place}" * (x.kind is x.POSITIONAL_OR_KEYWORD) + "!" * _required(x)
            for place, x in enumerate(inspect.signature(value).parameters.values())
        }
    if issubclass(value, enum.Enum):
        return set(value.__members__)
    return {x.name for x in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else set()


def _required(parameter):
    variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not variadic


if __name__ == "__main__":
    old, new = pinned(), offered()
    merged = {group: sorted(old.get(group, set()) | new.get(group, set())) for group in old | new}
    PINNED.write_text("".join(" ".join([f"{k}:", *v]) + "\n" for k, v in sorted(merged.items())))
