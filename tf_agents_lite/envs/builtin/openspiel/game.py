"""An OpenSpiel game, and what its players see."""

import dataclasses
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tf_agents_lite.errors import UserError, import_extra
from tf_agents_lite.interface.spaces import ACTION, ACTION_MASK, OBSERVATION, Leaves
from tf_agents_lite.interface.specs import HIDDEN, SOLE_AGENT, AgentSpec, Betting, EnvSpec
from tf_agents_lite.runtime import silenced
from tf_agents_lite.settings.presets import nearest

pyspiel = import_extra("pyspiel", "poker")
_SEED = re.compile(r"rng_seed=-?\d+")


@dataclasses.dataclass(frozen=True)
class Game:
    rules: Any = dataclasses.field(compare=False)
    name: str  # With its parameters.
    spec: EnvSpec = dataclasses.field(compare=False)
    recalls: bool  # Whether it has information states, and not only observations.
    unseeded: bool  # Whether it draws its own random numbers, and the user gave no seed for them.

    def seeded(self, rng: np.random.Generator) -> Any:
        """The rules, with any generator of their own started from `rng`."""
        if not self.unseeded:
            return self.rules
        return pyspiel.load_game(_SEED.sub(f"rng_seed={rng.integers(2**30)}", _in_full(self.rules)))

    def write_view(self, state: Any, observation: Leaves, row: int) -> None:
        """The mover's own tensor, the others' as what is hidden, and the legal moves."""
        tensor = state.information_state_tensor if self.recalls else state.observation_tensor
        mover, seats = state.current_player(), range(len(self.spec.seats))
        observation[OBSERVATION][row] = tensor(mover)
        observation[ACTION_MASK][row, state.legal_actions()] = 1
        if HIDDEN in observation:
            observation[HIDDEN][row] = [x for seat in seats if seat != mover for x in tensor(seat)]


def load_game(name: str, parameters: Mapping[str, Any]) -> Game:
    known = pyspiel.registered_names()
    if name.partition("(")[0] not in known:
        raise UserError(f"OpenSpiel has no game {name!r}.{nearest(name, known, 'openspiel/')}")
    with silenced():  # OpenSpiel also prints each error.
        try:
            rules = (
                pyspiel.load_game(name, dict(parameters)) if parameters else pyspiel.load_game(name)
            )
        except (pyspiel.SpielError, TypeError, RuntimeError) as error:
            rules = error
    if isinstance(rules, Exception):
        raise UserError(f"--env_kwargs does not fit openspiel/{name}: {rules}")
    kind = rules.get_type()
    if kind.dynamics != pyspiel.GameType.Dynamics.SEQUENTIAL:
        raise UserError(
            f"In openspiel/{name} the players do not take turns. Only turn-based OpenSpiel games "
            "are supported."
        )
    if not rules.num_distinct_actions():
        raise UserError(f"openspiel/{name} has no numbered actions for a network to choose among.")
    recalls = kind.provides_information_state_tensor
    if not (recalls or kind.provides_observation_tensor):
        raise UserError(
            f"openspiel/{name} has no observation tensor or information-state tensor for a network."
        )
    size = math.prod(
        rules.information_state_tensor_shape() if recalls else rules.observation_tensor_shape()
    )
    moves, others = rules.num_distinct_actions(), rules.num_players() - 1
    player = AgentSpec(
        SOLE_AGENT,
        {OBSERVATION: _vector(size), ACTION_MASK: spaces.MultiBinary(moves)},
        {ACTION: spaces.Discrete(moves)},
        hidden=_vector(others * size) if others else None,
    )
    spec = EnvSpec(
        (player,),
        seats=tuple(f"player_{seat}" for seat in range(others + 1)),
        max_episode_steps=rules.max_game_length(),
        betting=_betting(rules),
        general_sum=kind.utility not in (kind.Utility.ZERO_SUM, kind.Utility.CONSTANT_SUM),
        preprocessing=f"The {'information_state' if recalls else 'observation'}_tensor and the "
        f"legal_actions_mask of OpenSpiel's {rules}.",
    )
    unseeded = bool(_SEED.search(_in_full(rules))) and "rng_seed" not in f"{name} {parameters}"
    return Game(rules, str(rules), spec, recalls, unseeded)


def pass_chance(state: Any, rng: np.random.Generator) -> None:
    while state.is_chance_node():
        state.apply_action(pyspiel.sample_action(state.chance_outcomes(), rng.random())[0])


def _in_full(rules: Any) -> str:
    """The game's name, with the parameters that it has by default too."""
    parameters = rules.get_parameters() | {"name": rules.get_type().short_name}
    return pyspiel.game_parameters_to_string(parameters)


def _vector(size: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (size,))


def _betting(rules: Any) -> Betting | None:
    name = rules.get_type().short_name
    # Their ante stands for the blind. Kuhn has one move for both betting and calling.
    if name in ("kuhn_poker", "leduc_poker"):
        return Betting(sizes=1, call=1, big_blind=1.0)
    if name != "universal_poker":
        return None
    blinds = rules.get_parameters().get("blind", "1").split()
    return Betting(rules.num_distinct_actions() - 2, 1, max(1.0, *map(float, blinds)))
