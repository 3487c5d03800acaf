"""The three worlds in which the paper tests policy ensembles, for its Table 6.

They follow openai/multiagent-particle-envs at e4d8133; later commits deleted them. Rewards, views
and starts differ from those of the `simple_` worlds. The one adversary comes first.
"""

import numpy as np
import tensorflow as tf

from tf_agents_lite.envs.arguments import require_count
from tf_agents_lite.envs.builtin.mpe.particles import (
    Particle,
    ParticleWorld,
    each,
    edge_penalty,
    length,
    numbered,
)
from tf_agents_lite.envs.compiled import select_rows
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.steps import ByAgent

# The original redraws a start until it is clear. A compiled step draws this many at once.
_CANDIDATES = 16


class Push(ParticleWorld):
    """Keep-away, with a bonus for each step on the goal."""

    goals = ("goal",)
    _GOAL_RADIUS = 0.05
    _AGENT_COLOUR = np.array([0.25, 0.475, 0.25], np.float32)
    # The two landmarks' colours, for each goal. The goal is the green one.
    _LANDMARK_COLOURS = np.array(
        [[0.1, 0.9, 0.1, 0.1, 0.1, 0.9], [0.1, 0.1, 0.9, 0.1, 0.9, 0.1]], np.float32
    )

    def __init__(self, max_cycles: int = 25) -> None:
        adversary = Particle("adversary_0", collides=True, adversary=True)
        agents = [adversary, Particle("agent_0", collides=True)]
        super().__init__(agents, [Particle()] * 2, max_cycles)

    def views(self, state: State) -> list[tf.Tensor]:
        velocity, landmarks = each(state["velocity"]), each(self.to_landmarks(state))
        others = each(self.to_others(state), self.others(state["velocity"]))
        goal = [self.to_goal(state)[:, 1], tf.tile(self._AGENT_COLOUR[None], [self.copies, 1])]
        colours = tf.gather(self._LANDMARK_COLOURS, state["goal"])
        return [
            tf.concat([velocity[0], landmarks[0], others[0]], 1),
            tf.concat([velocity[1], *goal, landmarks[1], colours, others[1]], 1),
        ]

    def rewards(self, state: State) -> tf.Tensor:
        distance = length(self.to_goal(state))
        adversary, agent = tf.unstack(_within(distance, self._GOAL_RADIUS) - distance, axis=1)
        return tf.stack([adversary + distance[:, 1], agent], 1)

    def step_measures(self, state: State) -> Leaves:
        on_goal = _within(length(self.to_goal(state)), self._GOAL_RADIUS)
        return {"adversary_steps_on_goal": on_goal[:, 0], "agent_steps_on_goal": on_goal[:, 1]}


class Adversary(ParticleWorld):
    """Physical deception, in which the adversary cannot tell the two agents apart.

    The state's `swapped` says whether it sees them in reverse order at this step.
    """

    goals = ("goal",)
    _GOAL_RADIUS, _LANDMARK_GAP = 0.1, 0.5

    def __init__(self, max_cycles: int = 25) -> None:
        agents = [Particle("adversary_0", adversary=True), *numbered("agent", 2)]
        super().__init__(agents, [Particle()] * 2, max_cycles)

    def start(self, random: Random) -> State:
        pairs = 2 * random.uniform([self.copies, _CANDIDATES, 2, 2]) - 1
        clear = length(pairs[:, :, 0] - pairs[:, :, 1]) >= self._LANDMARK_GAP
        return super().start(random) | {"landmark": _one_of(pairs, clear)} | self._swap(random)

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        return super().advance(state | self._swap(random), action, random)

    def views(self, state: State) -> list[tf.Tensor]:
        velocity, goal = state["velocity"], self.to_goal(state)
        landmarks, others = self.to_landmarks(state), self.to_others(state)
        shuffled = select_rows(state["swapped"], others[:, :, ::-1], others)
        return [
            each(velocity, landmarks, shuffled)[0],
            *each(velocity, goal, landmarks, others, -self.others(goal))[1:],
        ]

    def rewards(self, state: State) -> tf.Tensor:
        adversary, agent = self._distances(state)
        bonus = _within(adversary, self._GOAL_RADIUS)
        return tf.stack([bonus - adversary, adversary - agent, adversary - agent], 1)

    def step_measures(self, state: State) -> Leaves:
        adversary, agent = (_within(x, self._GOAL_RADIUS) for x in self._distances(state))
        return {"adversary_steps_on_goal": adversary, "agent_steps_on_goal": agent}

    def _distances(self, state: State) -> tuple[tf.Tensor, tf.Tensor]:
        """To the goal, from the adversary and from the nearer agent."""
        distance = length(self.to_goal(state))
        return distance[:, 0], tf.reduce_min(distance[:, 1:], 1)

    def _swap(self, random: Random) -> State:
        return {"swapped": random.uniform([self.copies]) < 0.5}


class Tag(ParticleWorld):
    """Predator-prey with shaped rewards. Here the prey is the adversary, as in the paper's text."""

    _MARGIN, _CATCH_REWARD = 0.01, 5.0

    def __init__(self, num_agents: int = 4, max_cycles: int = 25) -> None:
        """`num_agents` counts the predators. More than 8 would crowd the corners they start in."""
        count = require_count("num_agents", num_agents, 1, 8)
        prey = Particle("adversary_0", collides=True, adversary=True, acceleration=6.0)
        predators = numbered("agent", count, radius=0.075, collides=True, acceleration=3.0)
        super().__init__([prey, *predators], [Particle(radius=0.2, collides=True)], max_cycles)

    def start(self, random: Random) -> State:
        """The prey starts in the middle and the predators in the corners, with no overlap."""
        state = super().start(random)
        offsets = random.uniform([self.copies, len(self.agents), _CANDIDATES, 2]) - 0.5
        placed, radii = state["landmark"], np.roll(self.radius, 1)  # The obstacle is placed first.
        for index, agent in enumerate(self.agents):
            places = offsets[:, index]
            if not agent.adversary:
                places += tf.where(places < 0, -0.5, 0.5)
            apart = length(places[:, :, None] - placed[:, None])
            clear = tf.reduce_all(apart >= agent.radius + radii[: index + 1] + self._MARGIN, 2)
            placed = tf.concat([placed, _one_of(places, clear)[:, None]], 1)
        return state | {"position": placed[:, 1:]}

    def views(self, state: State) -> list[tf.Tensor]:
        position, velocity = state["position"], state["velocity"]
        others = tf.concat([self.to_others(state), self.others(velocity)], -1)
        return each(velocity, position - 1, position + 1, self.to_landmarks(state), others)

    def rewards(self, state: State) -> tf.Tensor:
        distance, catch = self._to_prey(state), self._CATCH_REWARD * self._caught(state)
        prey = tf.reduce_min(distance, 1) - catch - edge_penalty(state["position"][:, 0])
        predator = catch - tf.reduce_sum(distance, 1)
        return tf.stack([prey] + [predator] * (len(self.agents) - 1), 1)

    def step_measures(self, state: State) -> Leaves:
        return {"collisions": self._caught(state)}

    def _to_prey(self, state: State) -> tf.Tensor:
        """[B, predators]"""
        return length(self.to_others(state)[:, 0])

    def _caught(self, state: State) -> tf.Tensor:
        reach = self.radius[0] + self.radius[1] + self._MARGIN
        return _within(tf.reduce_min(self._to_prey(state), 1), reach)


def _within(distance: tf.Tensor, radius: float) -> tf.Tensor:
    return tf.cast(distance <= radius, tf.float32)


def _one_of(candidates: tf.Tensor, clear: tf.Tensor) -> tf.Tensor:
    """For each copy, one of its candidates [B, count, ...], and a clear one if there is any."""
    return tf.gather(candidates, tf.argmax(tf.cast(clear, tf.int32), 1), batch_dims=1)
