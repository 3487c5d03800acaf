"""A small game as arrays over its whole tree: all tables step at once, and NashConv is exact."""

import functools
from typing import Any

import numpy as np

from tf_agents_lite.envs.base import Query
from tf_agents_lite.envs.builtin.openspiel.game import Game, pyspiel
from tf_agents_lite.envs.tables import NOBODY, Tables
from tf_agents_lite.interface.spaces import ACTION, ACTION_MASK, Leaves, zeros
from tf_agents_lite.interface.specs import SOLE_AGENT

LARGEST_TREE = 50_000


class Tree:
    """Row 0 of each array is the root."""

    def __init__(self, game: Game, states: list[Any], first_child: list[int]) -> None:
        count, seats = len(states), len(game.spec.seats)
        width = max(game.rules.num_distinct_actions(), game.rules.max_chance_outcomes())
        self.mover = np.full(count, NOBODY)
        self.chance = np.zeros(count, bool)
        self.children = np.zeros((count, width), np.int32)
        self.cumulative = np.zeros((count, width))  # Of the chance moves.
        self.returns = np.zeros((count, seats))
        self.observation = zeros(game.spec.agents[0].leaves, count)
        # Each seat's latest decision on the way to the node.
        self.recalled = np.full((count, seats), -1)
        self.node_of: dict[str, int] = {}  # One node for each information state.
        kind = game.rules.get_type()
        pays_on_the_way = kind.reward_model == kind.RewardModel.REWARDS
        for node, state in enumerate(states):
            moves = state.legal_actions()
            children = self.children[node, moves] = first_child[node] + np.arange(len(moves))
            self.recalled[children] = self.recalled[node]
            if state.is_terminal() or (pays_on_the_way and not state.is_chance_node()):
                self.returns[node] = state.returns()
            if state.is_chance_node():
                self.chance[node] = True
                for move, probability in state.chance_outcomes():
                    self.cumulative[node, move:] += probability
            elif not state.is_terminal():
                self.mover[node] = state.current_player()
                self.recalled[children, self.mover[node]] = node
                game.write_view(state, self.observation, node)
                if kind.provides_information_state_string:
                    self.node_of.setdefault(state.information_state_string(), node)


@functools.cache
def tabulate(game: Game) -> Tree | None:
    """None if the game is too large."""
    if game.rules.get_type().chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
        return None
    states, first_child = [game.rules.new_initial_state()], []
    for state in states:  # The list grows as it is walked.
        first_child.append(len(states))
        if len(states) + len(moves := state.legal_actions()) > LARGEST_TREE:
            return None
        states += map(state.child, moves)
    return Tree(game, states, first_child)


class TreeTables(Tables):
    def __init__(self, game: Game, tree: Tree, copies: int) -> None:
        self._game, self._tree, self.spec, self.copies = game, tree, game.spec, copies

    def deal(self, rng: np.random.Generator) -> None:
        self._rng, self._nodes = rng, np.zeros(self.copies, np.int64)
        self._paid = np.zeros((self.copies, len(self.spec.seats)))
        self._pass_chance()

    def view(self) -> tuple[np.ndarray, Leaves]:
        seen = {name: leaf.take(self._nodes, 0) for name, leaf in self._tree.observation.items()}
        return self._tree.mover[self._nodes], seen

    def play(self, tables: np.ndarray, action: Leaves) -> np.ndarray:
        self._nodes[tables] = self._tree.children[self._nodes[tables], action[ACTION][tables]]
        self._pass_chance()
        before, self._paid = self._paid, self._tree.returns.take(self._nodes, 0)
        return self._paid - before

    def judge(self, query: Query) -> dict[str, Any]:
        tree = self._tree
        # In other games it is 0 at the worst equilibrium too, such as that of random play.
        if not tree.node_of or self.spec.general_sum:
            return {}
        probabilities, policy = self._probabilities(query), {}
        for name, node in tree.node_of.items():
            moves = np.flatnonzero(tree.observation[ACTION_MASK][node])
            shares = probabilities[node, moves] / probabilities[node, moves].sum()
            policy[name] = list(zip(moves.tolist(), shares.tolist(), strict=True))
        return {"nash_conv": pyspiel.nash_conv(self._game.rules, policy)}

    def _probabilities(self, query: Query) -> np.ndarray:
        """For every node. A player's decisions are asked in order, to carry its state along."""
        tree, player = self._tree, self.spec.agents[0]
        decisions = np.flatnonzero(tree.mover != NOBODY)
        earlier = tree.recalled[decisions, tree.mover[decisions]]
        probabilities = np.zeros(tree.observation[ACTION_MASK].shape)
        carried: dict[str, np.ndarray] = {}
        due, state = earlier < 0, None
        while due.any():
            nodes = decisions[due]
            inputs = {name: tree.observation[name][nodes] for name in player.observation}
            decision = query(SOLE_AGENT, inputs, state)
            probabilities[nodes] = decision.extras["probabilities"]
            for name, value in decision.state.items():
                blank = np.zeros((len(tree.mover), value.shape[1]), np.float32)
                carried.setdefault(name, blank)[nodes] = value
            due = np.isin(earlier, nodes)
            state = {name: value[earlier[due]] for name, value in carried.items()}
        return probabilities

    def _pass_chance(self) -> None:
        while (tables := np.flatnonzero(self._tree.chance[self._nodes])).size:
            cumulative = self._tree.cumulative[self._nodes[tables]]
            drawn = self._rng.random(len(tables)) * cumulative[:, -1]
            moves = (cumulative > drawn[:, None]).argmax(1)
            self._nodes[tables] = self._tree.children[self._nodes[tables], moves]
