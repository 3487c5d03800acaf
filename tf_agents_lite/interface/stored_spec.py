"""An environment's agents and spaces as JSON, so that a run opens without its environment."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium import spaces

from tf_agents_lite.interface.specs import AgentSpec, Betting, EnvSpec, Reading


def spec_to_json(spec: EnvSpec) -> dict[str, Any]:
    agents = [
        {
            "name": agent.name,
            "side": agent.side,
            "soft_actions": agent.soft_actions,
            "mask_from": agent.mask_from,
            "observation": {name: _to_json(leaf) for name, leaf in agent.observation.items()},
            "action": {name: _to_json(leaf) for name, leaf in agent.action.items()},
            "hidden": None if agent.hidden is None else _to_json(agent.hidden),
            "nested": agent.nested and list(map(_to_json, agent.nested)),
        }
        for agent in spec
    ]
    fields = {field.name: getattr(spec, field.name) for field in dataclasses.fields(spec)}
    limit = spec.max_episode_steps
    return fields | {"agents": agents, "max_episode_steps": None if limit is None else int(limit)}


def spec_from_json(content: dict[str, Any]) -> EnvSpec:
    agents = []
    for agent in content["agents"]:
        parts: dict[str, Any] = {
            part: {name: _from_json(leaf) for name, leaf in agent[part].items()}
            for part in ("observation", "action")
        }
        parts["hidden"] = agent["hidden"] and _from_json(agent["hidden"])
        parts["nested"] = agent["nested"] and tuple(map(_from_json, agent["nested"]))
        agents.append(AgentSpec(**agent | parts))
    betting = content["betting"] and Betting(*content["betting"])
    parts = {"agents": tuple(agents), "seats": tuple(content["seats"]), "betting": betting}
    return Reading(early=content.get("early", True)).of(EnvSpec(**content | parts))


def _to_json(space: Any) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        keys = [key if isinstance(key, int | str) else str(key) for key in space.spaces]
        return {"kind": "Dict", "keys": keys, "parts": list(map(_to_json, space.values()))}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "parts": list(map(_to_json, space.spaces))}
    form = {"shape": list(map(int, space.shape)), "dtype": space.dtype.name}
    if isinstance(space, spaces.Box):
        return {"kind": "Box", "low": _bound(space.low), "high": _bound(space.high)} | form
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary"} | form
    kind = "Discrete" if isinstance(space, spaces.Discrete) else "MultiDiscrete"
    sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return {"kind": kind, "sizes": sizes.tolist(), "start": space.start.tolist()} | form


def _from_json(content: dict[str, Any]) -> Any:
    kind, parts = content["kind"], list(map(_from_json, content.get("parts", ())))
    if kind == "Dict":
        return spaces.Dict(list(zip(content["keys"], parts, strict=True)))
    if kind == "Tuple":
        return spaces.Tuple(parts)
    shape, dtype = tuple(content["shape"]), np.dtype(content["dtype"])
    if kind == "Box":
        read = float if dtype.kind == "f" else int
        ends = (list(map(read, content[end].split())) for end in ("low", "high"))
        low, high = (np.resize(np.array(end, dtype), shape) for end in ends)
        return spaces.Box(low, high, shape, dtype.type)
    if kind == "MultiBinary":
        return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
    if kind == "MultiDiscrete":
        return spaces.MultiDiscrete(content["sizes"], dtype, start=content["start"])
    discrete: Any = spaces.Discrete(content["sizes"], start=content["start"])
    discrete.dtype = dtype
    return discrete


def _bound(values: np.ndarray) -> str:
    """As text, since JSON has no infinity. An image's equal bounds are written once."""
    flat = (values.astype(int) if values.dtype == bool else values).ravel()
    return " ".join(map(repr, (flat[:1] if np.all(flat == flat[:1]) else flat).tolist()))
