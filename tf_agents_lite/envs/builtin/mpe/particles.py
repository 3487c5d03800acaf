"""The physics that all particle worlds share. N counts the agents and L the landmarks."""

import abc
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces
from PIL import Image, ImageDraw

from tf_agents_lite.envs.arguments import require_count
from tf_agents_lite.envs.compiled import CompiledEnvironment
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION, Leaves
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.interface.steps import ByAgent

DT, DAMPING, CONTACT_FORCE, CONTACT_MARGIN = 0.1, 0.25, 100.0, 0.001
MOVES = 5
RADII = tuple(step / 20 for step in range(1, 21))
_PIXELS, _VIEW = 400, 1.3


@dataclasses.dataclass(frozen=True)
class Particle:
    name: str = ""
    radius: float = 0.05
    collides: bool = False
    moves: bool = True
    speaks: bool = False
    adversary: bool = False
    acceleration: float = 5.0
    max_speed: float = np.inf


class ParticleWorld(CompiledEnvironment):
    """The state holds `position` and `velocity` [B, N, 2], `landmark` [B, L, 2], `message`
    [B, N, size], and the index of a landmark under each name in `goals`.
    """

    goals: tuple[str, ...] = ()
    landmark_range = 1.0
    seekers: tuple[str, ...] = ()  # Each NAME has the final measure NAME_distance.

    def __init__(
        self,
        agents: Sequence[Particle],
        landmarks: Sequence[Particle],
        max_cycles: int,
        message_size: int = 2,
    ) -> None:
        self.agents, self.landmarks, self.message_size = agents, landmarks, message_size
        self.radius = _column([*agents, *landmarks], "radius")
        count = len(agents)
        self._others = np.array([[j for j in range(count) if j != i] for i in range(count)], "i4")
        views = self.views(self.start(Random(0)))
        specs = tuple(map(self._agent_spec, agents, views))
        self.spec = EnvSpec(specs, max_episode_steps=require_count("max_cycles", max_cycles))

    @abc.abstractmethod
    def views(self, state: State) -> list[tf.Tensor]:
        """Each agent's observation, [B, size]."""

    @abc.abstractmethod
    def rewards(self, state: State) -> tf.Tensor:
        """[B, N]"""

    def step_measures(self, state: State) -> Leaves:
        return {}

    def distributions(self, totals: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """Success against radius, since the paper's radii are lost."""
        return {
            f"{name}_within": {
                f"{radius:.2f}": float(np.mean(totals[f"{name}_distance"] < radius))
                for radius in RADII
            }
            for name in self.seekers
        }

    def start(self, random: Random) -> State:
        copies, agents, landmarks = self.copies, len(self.agents), len(self.landmarks)
        places = 2 * random.uniform([copies, agents + landmarks, 2]) - 1
        return {
            "position": places[:, :agents],
            "velocity": tf.zeros([copies, agents, 2]),
            "message": tf.zeros([copies, agents, self.message_size]),
            "landmark": self.landmark_range * places[:, agents:],
        } | {goal: random.integers([copies], landmarks) for goal in self.goals}

    def observe(self, state: State) -> ByAgent:
        views = zip(self.spec.names, self.views(state), strict=True)
        return {name: {OBSERVATION: view} for name, view in views}

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        moves, messages = zip(
            *(self._split(x, action[x.name][ACTION]) for x in self.agents), strict=True
        )
        move = tf.stack(moves, 1)
        thrust = _column(self.agents, "acceleration")[:, None] * (move[..., 1::2] - move[..., 2::2])
        velocity = (1 - DAMPING) * state["velocity"] + (thrust + self._contacts(state)) * DT
        velocity *= _column(self.agents, "moves")[:, None]
        limit = _column(self.agents, "max_speed")
        if np.isfinite(limit).any():
            velocity *= tf.minimum(1.0, limit / length(velocity))[..., None]
        state = state | {
            "position": state["position"] + velocity * DT,
            "velocity": velocity,
            "message": tf.stack(messages, 1),
        }
        return Advance(state, self.rewards(state), measures=self.step_measures(state))

    def to_landmarks(self, state: State) -> tf.Tensor:
        """Each landmark's position minus each agent's, [B, N, L, 2]."""
        return state["landmark"][:, None] - state["position"][:, :, None]

    def to_agents(self, state: State) -> tf.Tensor:
        """[B, N, N, 2]"""
        return state["position"][:, None] - state["position"][:, :, None]

    def to_goal(self, state: State, goal: str = "goal") -> tf.Tensor:
        """[B, N, 2]"""
        place = tf.gather(state["landmark"], state[goal], batch_dims=1)
        return place[:, None] - state["position"]

    def others(self, values: tf.Tensor) -> tf.Tensor:
        """[B, N, size] to what each agent sees of the rest, [B, N, N - 1, size]."""
        return tf.gather(values, self._others, axis=1)

    def to_others(self, state: State) -> tf.Tensor:
        return self.others(state["position"]) - state["position"][:, :, None]

    def touching(self, state: State) -> tf.Tensor:
        """1 for each pair of agents in contact, an agent and itself included, [B, N, N]."""
        radius = self.radius[: len(self.agents)]
        return tf.cast(length(self.to_agents(state)) < radius + radius[:, None], tf.float32)

    def on_goal(self, state: State, goal: str = "goal") -> tf.Tensor:
        """Whether each agent touches the goal, [B, N]."""
        return length(self.to_goal(state, goal)) < self.radius[: len(self.agents)] + self.radius[-1]

    def shared(self, own: tf.Tensor) -> tf.Tensor:
        """Every agent gets the sum of all agents' own rewards."""
        return tf.reduce_sum(own, 1, keepdims=True) * tf.ones_like(own)

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        image = Image.new("RGB", (_PIXELS, _PIXELS), "white")
        pen, scale = ImageDraw.Draw(image), _PIXELS / (2 * _VIEW)
        goals = [state[goal] for goal in self.goals if goal != "key"]
        colours = ["#e0685c" if agent.adversary else "#5c7fe0" for agent in self.agents]
        colours += ["#3aa657" if i in goals else "#555555" for i in range(len(self.landmarks))]
        centres = (
            _PIXELS / 2 + np.concatenate([state["position"], state["landmark"]]) * [1, -1] * scale
        )
        for centre, radius, colour in zip(centres, self.radius * scale, colours, strict=True):
            pen.circle(tuple(centre), radius, fill=colour, outline="black")
        speakers = zip(self.agents, state["message"], strict=True)
        said = [f"{agent.name}: {message.argmax()}" for agent, message in speakers if agent.speaks]
        pen.text((6, 4), "\n".join(said), fill="black")
        return np.asarray(image)

    def _contacts(self, state: State) -> tf.Tensor | float:
        count, collides = len(self.agents), _column([*self.agents, *self.landmarks], "collides")
        pairs = np.outer(collides[:count], collides) * (1 - np.eye(count, len(collides), dtype="f"))
        if not pairs.any():
            return 0.0
        places = tf.concat([state["position"], state["landmark"]], 1)
        apart = state["position"][:, :, None] - places[:, None]
        distance = length(apart)
        overlap = self.radius[:count, None] + self.radius - distance
        size = CONTACT_FORCE * CONTACT_MARGIN * tf.nn.softplus(overlap / CONTACT_MARGIN) * pairs
        return tf.reduce_sum(tf.math.divide_no_nan(size, distance)[..., None] * apart, 2)

    def _split(self, agent: Particle, action: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        move = action[:, :MOVES] if agent.moves else tf.zeros([self.copies, MOVES])
        silence = tf.zeros([self.copies, self.message_size])
        return move, action[:, -self.message_size :] if agent.speaks else silence

    def _agent_spec(self, agent: Particle, view: tf.Tensor) -> AgentSpec:
        sizes = [MOVES] * agent.moves + [self.message_size] * agent.speaks
        return AgentSpec(
            agent.name,
            {OBSERVATION: spaces.Box(-np.inf, np.inf, (view.shape[1],))},
            {ACTION: spaces.MultiDiscrete(sizes) if sizes[1:] else spaces.Discrete(sizes[0])},
            side="adversary" if agent.adversary else "agent",
            soft_actions=True,
        )


def numbered(stem: str, count: int, **traits: Any) -> list[Particle]:
    return [Particle(f"{stem}_{index}", **traits) for index in range(count)]


def squared_length(vectors: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(vectors), -1)


def length(vectors: tf.Tensor) -> tf.Tensor:
    return tf.sqrt(squared_length(vectors))


def edge_penalty(position: tf.Tensor) -> tf.Tensor:
    """What a prey pays for leaving the screen, [..., 2] to [...]."""
    out = tf.abs(position)
    penalty = tf.where(out < 1, 10 * tf.nn.relu(out - 0.9), tf.minimum(tf.exp(2 * out - 2), 10))
    return tf.reduce_sum(penalty, -1)


def each(*pieces: tf.Tensor) -> list[tf.Tensor]:
    """Joins pieces [B, N, ...] into a vector for each agent."""
    flat = [tf.reshape(x, [*x.shape[:2], x.shape[2:].num_elements()]) for x in pieces]
    return tf.unstack(tf.concat(flat, -1), axis=1)


def _column(particles: Sequence[Particle], trait: str) -> np.ndarray:
    return np.array([getattr(particle, trait) for particle in particles], np.float32)
