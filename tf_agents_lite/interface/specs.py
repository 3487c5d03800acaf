"""What an algorithm is told about an environment."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import (
    ACTION_MASK,
    HEARD,
    MESSAGE,
    EarlyBox,
    LeafSpaces,
    choices,
)

SOLE_AGENT = "agent"
HIDDEN = "_hidden"  # The leaf that only a critic may see. No space gives a leaf this name.
# Where a mask comes from, if it is not one array in the first observation or info: from several
# arrays in the observation, from `action_masks()`, or from the info of some steps and not others.
PARTS, METHOD, LATER = "parts", "method", "later"


@dataclasses.dataclass(frozen=True)
class AgentSpec:
    """One agent's observation and action, as named leaves.

    The discrete action leaves give a row of categorical heads and the Box leaves one vector. The
    leaf `action_mask` marks the legal choices of all heads, one head after the other.
    """

    name: str
    observation: LeafSpaces
    action: LeafSpaces
    side: str = ""  # Agents with one side are a team, as the predators are.
    soft_actions: bool = False  # The action is a probability vector for each head, joined.
    hidden: spaces.Box | None = None
    mask_from: str = dataclasses.field(default="", compare=False)  # PARTS, METHOD or LATER.
    # A Python environment's own observation and action spaces, before they became leaves.
    nested: tuple[spaces.Space, spaces.Space] | None = dataclasses.field(
        default=None, compare=False
    )

    def __post_init__(self) -> None:
        if self.masked and self.observation[ACTION_MASK].shape != (sum(self.head_sizes),):
            raise self.refuse(
                f"has an action_mask of shape {self.observation[ACTION_MASK].shape}, "
                f"where ({sum(self.head_sizes)},) is needed"
            )

    @functools.cached_property
    def masked(self) -> bool:
        return ACTION_MASK in self.observation and bool(self.head_sizes)

    @property
    def speaks(self) -> bool:
        return MESSAGE in self.action

    @property
    def hears(self) -> bool:
        return HEARD in self.observation

    @property
    def leaves(self) -> LeafSpaces:
        """Every leaf that the environment gives, the hidden one included."""
        return self.observation | ({HIDDEN: self.hidden} if self.hidden else {})

    @property
    def features(self) -> LeafSpaces:
        """The leaves that a network sees."""
        skipped = ACTION_MASK if self.masked and len(self.observation) > 1 else None
        return {name: leaf for name, leaf in self.observation.items() if name != skipped}

    @functools.cached_property
    def head_sizes(self) -> tuple[int, ...]:
        discrete = (leaf for leaf in self.action.values() if not isinstance(leaf, spaces.Box))
        return tuple(int(size) for leaf in discrete for size in choices(leaf)[0])

    @functools.cached_property
    def mask_offsets(self) -> dict[str, np.ndarray]:
        """For each discrete action leaf, what to add to a choice to find it in the mask."""
        offsets, place = {}, 0
        for name, leaf in self.action.items():
            if not isinstance(leaf, spaces.Box):
                sizes, firsts = choices(leaf)
                offsets[name], place = place + sizes.cumsum() - sizes - firsts, place + sizes.sum()
        return offsets

    @functools.cached_property
    def choice_ranges(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The first and the last values of each observation leaf that is one-hot encoded."""
        counted = spaces.Discrete | spaces.MultiDiscrete
        leaves = {name: choices(x) for name, x in self.features.items() if isinstance(x, counted)}
        return {name: (first, first + size - 1) for name, (size, first) in leaves.items()}

    @functools.cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high end of every continuous dimension."""
        boxes = [leaf for leaf in self.action.values() if isinstance(leaf, spaces.Box)]
        low = np.concatenate([[], *(box.low.ravel() for box in boxes)])
        high = np.concatenate([[], *(box.high.ravel() for box in boxes)])
        return low, high

    @property
    def continuous_size(self) -> int:
        return len(self.bounds[0])

    @property
    def bounded(self) -> np.ndarray:
        # Environments often write the largest float32 for "no bound".
        return np.all(np.abs(self.bounds) < 1e30, axis=0)

    def same_spaces(self, other: "AgentSpec") -> bool:
        return (self.observation, self.action) == (other.observation, other.action)

    def with_mask(self, source: str) -> "AgentSpec":
        """This agent with a mask, unless it has one already or makes no choice."""
        if self.masked or not self.head_sizes:
            return self
        mask = {ACTION_MASK: spaces.MultiBinary(sum(self.head_sizes))}
        return dataclasses.replace(self, observation=self.observation | mask, mask_from=source)

    def refuse(self, problem: str) -> UserError:
        action = ", ".join(map(str, self.action.values()))
        return UserError(f"agent {self.name!r}, with action space {action}, {problem}.")

    def require_continuous(self) -> None:
        if self.head_sizes:
            raise self.refuse("has discrete actions, and only a Box is supported")

    def require_one_choice(self) -> None:
        if len(self.head_sizes) != 1 or self.continuous_size:
            wrapper = '[{"gymnasium.wrappers:DiscretizeAction": {"bins": 9}}]'
            hint = f". --wrappers='{wrapper}' makes one of a Box"
            raise self.refuse("needs to have one Discrete action" + hint * (not self.head_sizes))

    def require_bounds(self) -> None:
        if not self.bounded.all():
            raise self.refuse(
                f"has no bound in dimension {np.argmin(self.bounded)}; "
                "give the Box a finite low and high, as gymnasium.wrappers:TransformAction can"
            )


class Betting(NamedTuple):
    sizes: int  # The last so many actions are bets, one for each size.
    call: int  # The action that checks or calls.
    big_blind: float


@dataclasses.dataclass(frozen=True)
class EnvSpec:
    """The agents, in their order. Observations and actions are keyed by their names.

    A turn-based game has one entry in `agents`, which stands for whoever is to move, and names
    its players in `seats`.
    """

    agents: tuple[AgentSpec, ...]
    seats: tuple[str, ...] = ()
    max_episode_steps: int | None = None
    common_state: bool = False  # All agents observe the same.
    betting: Betting | None = None
    general_sum: bool = False  # The seats' payoffs are known not to add up to a constant.
    early: bool = False  # It is read as before format 3, for weights from that time.
    preprocessing: str = ""  # What the caller of an export must do to the observations.

    def __iter__(self) -> Iterator[AgentSpec]:
        return iter(self.agents)

    def __getitem__(self, name: str) -> AgentSpec:
        if name not in self.names:
            raise UserError(f"There is no agent {name!r}. The agents are {', '.join(self.names)}.")
        return self.agents[self.names.index(name)]

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(agent.name for agent in self.agents)

    @property
    def players(self) -> tuple[str, ...]:
        """The meaning of the last axis of rewards and of episode flags."""
        return self.seats or self.names

    @property
    def masked(self) -> frozenset[str]:
        return frozenset(agent.name for agent in self if agent.masked)

    @property
    def reading(self) -> "Reading":
        return Reading(self.masked, self.early)

    @property
    def bet_sizes(self) -> int:
        return self.betting.sizes if self.betting else 0

    def select(self, names: tuple[str, ...], flag: str) -> set[str]:
        """The agents meant by a list of agents' names, sides, or `all`."""
        known = {"all", *self.names, *(agent.side for agent in self if agent.side)}
        for name in names:
            if name not in known:
                raise UserError(
                    f"--{flag} names {name!r}, which is no agent or side here. The choices are "
                    f"{', '.join(sorted(known))}."
                )
        return {agent.name for agent in self if {agent.name, agent.side, "all"} & set(names)}

    def require_simultaneous(self) -> None:
        if self.seats:
            raise UserError(f"its players ({', '.join(self.seats)}) take turns.")

    def require_same_spaces(self, flag: str) -> None:
        for agent in self:
            if not agent.same_spaces(self.agents[0]):
                raise agent.refuse(
                    f"has other spaces than {self.names[0]!r}, which --{flag} does not allow"
                )


@dataclasses.dataclass(frozen=True)
class Reading:
    """What a run knows of its environment, beyond what a new copy shows at its first reset."""

    masked: frozenset[str] = frozenset()  # The agents that have had an action mask.
    early: bool = False  # The weights are those of a run that began before format 3.

    def with_masks(self, agents: Iterable[str]) -> "Reading":
        return dataclasses.replace(self, masked=self.masked | set(agents))

    def of(self, spec: EnvSpec) -> EnvSpec:
        """The spec as the run's agent is to see it."""
        return dataclasses.replace(spec, agents=tuple(map(self._of_agent, spec)), early=self.early)

    def _of_agent(self, agent: AgentSpec) -> AgentSpec:
        agent = agent.with_mask(LATER) if agent.name in self.masked else agent
        if not self.early:
            return agent
        return dataclasses.replace(
            agent,
            observation={name: _early(leaf) for name, leaf in agent.observation.items()},
            action={name: _early(leaf) for name, leaf in agent.action.items()},
            hidden=_early(agent.hidden),
        )


def _early(leaf: Any) -> Any:
    is_box = isinstance(leaf, spaces.Box)
    return EarlyBox(leaf.low, leaf.high, leaf.shape, leaf.dtype.type) if is_box else leaf
