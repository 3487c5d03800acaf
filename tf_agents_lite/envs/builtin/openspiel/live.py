"""Tables on OpenSpiel's own states, for games too large to tabulate."""

import numpy as np

from tf_agents_lite.envs.builtin.openspiel.game import Game, pass_chance
from tf_agents_lite.envs.tables import NOBODY, Tables
from tf_agents_lite.interface.spaces import ACTION, Leaves, zeros


class LiveTables(Tables):
    def __init__(self, game: Game, copies: int) -> None:
        self._game, self.spec, self.copies = game, game.spec, copies
        kind = game.rules.get_type()
        self._pays_on_the_way = kind.reward_model == kind.RewardModel.REWARDS

    def deal(self, rng: np.random.Generator) -> None:
        self._rng, rules = rng, self._game.seeded(rng)
        self._states = [rules.new_initial_state() for _ in range(self.copies)]
        self._paid = np.zeros((self.copies, len(self.spec.seats)))
        for state in self._states:
            pass_chance(state, rng)

    def view(self) -> tuple[np.ndarray, Leaves]:
        mover = np.full(self.copies, NOBODY)
        observation = zeros(self.spec.agents[0].leaves, self.copies)
        for table, state in enumerate(self._states):
            if not state.is_terminal():
                mover[table] = state.current_player()
                self._game.write_view(state, observation, table)
        return mover, observation

    def play(self, tables: np.ndarray, action: Leaves) -> np.ndarray:
        reward, moves = np.zeros((self.copies, len(self.spec.seats))), action[ACTION].tolist()
        for table in tables.tolist():
            state = self._states[table]
            state.apply_action(moves[table])
            pass_chance(state, self._rng)
            if self._pays_on_the_way or state.is_terminal():
                reward[table] = state.returns() - self._paid[table]
        self._paid += reward
        return reward
