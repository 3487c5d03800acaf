"""The records that pass between environments, policies and learners.

Their leaves are NumPy arrays outside a compiled function and tensors inside. B counts the copies
of the environment, N the players and T the steps.
"""

from typing import Any, NamedTuple

import numpy as np

from tf_agents_lite.interface.spaces import Leaves

Array = Any
ByAgent = dict[str, Leaves]

# Among the measures: a label of what a speaker knows, or -1. It is plotted, and not added up.
SPEAKERS_INPUT = "_speakers_input"
RAW_REWARD = "_raw_reward"  # Among the measures: the reward before a wrapper normalised it.
ILLEGAL = "_illegal_move"  # Among a world's measures: some agent played what its mask forbids.
STANDING = "_standing/"  # Before a measure's name: its value if the episode were to end now.
LEARNING = "_learning"  # In a turn-based step's extras: the learner moved, not a frozen opponent.


class TimeStep(NamedTuple):
    """What the agents act on."""

    observation: ByAgent  # [B, ...]
    active: Array  # [B, N]. Who acts now. A step in which nobody does is not counted.
    first: Array  # [B, N]. Whose carried state starts afresh.

    def also_seeing(self, leaves: Leaves) -> "TimeStep":
        """With leaves that a policy hands to each of its agents."""
        return self._replace(observation={k: own | leaves for k, own in self.observation.items()})


class Outcome(NamedTuple):
    """What came of the actions.

    A turn-based game has no next observations. There, a seat that is `last` and not `terminal` was
    cut off by a time limit, and that step's observation is its final view.
    """

    next_observation: ByAgent  # [B, ...], from before any reset.
    reward: Array  # [B, N]
    last: Array  # [B, N]. The agent's episode ended, for any reason.
    terminal: Array  # [B, N]. It ended with nothing to bootstrap from.
    episode_over: Array  # [B]. The whole game ended, and its return is reported.
    measures: Leaves  # [B] each. Summed over an episode.


class Steps(NamedTuple):
    """A rollout: the fields of TimeStep and Outcome with a leading T, and the policy's extras."""

    observation: ByAgent
    active: Array
    first: Array
    next_observation: ByAgent
    reward: Array
    last: Array
    terminal: Array
    episode_over: Array
    measures: Leaves
    extras: ByAgent  # [T, B, ...]. What the learner needs, such as the action in its own form.
    initial_state: ByAgent  # [B, ...]. The policy's carried state before the first step.


def count_steps(active: Array) -> int:
    """The steps in which anyone acts."""
    return int(np.count_nonzero(active if active.shape[-1] == 1 else active.any(-1)))


class Transition(NamedTuple):
    """One agent's part of a minibatch from the replay buffer, [B, ...]."""

    observation: Leaves
    action: Array
    reward: Array
    terminal: Array  # Boolean, and false at a time limit.
    next_observation: Leaves
    weight: Array  # The row's weight in the loss; 0 where the agent was absent.


class Decisions(NamedTuple):
    """A batch of turn-based decisions, [B, ...]. H counts the player's latest views of the hand."""

    state: Leaves  # [B, H, ...], ending with the view in which the decision was made.
    present: Array  # [B, H]. False where the hand had not begun.
    hidden: Array  # What only a critic may see.
    action: Array
    reward: Array  # The hand's payoff.
    action_mask: Array  # The kinds of action; the last is to bet.
    betsize_mask: Array
    weight: Array  # 0 on padding.
    ends_pass: Array  # A scalar: the last batch of a pass over the round.
