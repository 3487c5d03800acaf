"""Turn-based matches of one policy against another."""

import statistics
from typing import Any

import numpy as np
import optree
import tensorflow as tf

from tf_agents_lite.interface.episodes import RETURN, Episodes
from tf_agents_lite.interface.policy import Decision, Mode, Policy, TeamDecision
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.specs import SOLE_AGENT
from tf_agents_lite.interface.steps import ByAgent, TimeStep

_WITHIN_95 = statistics.NormalDist().inv_cdf(0.975)
_OUTCOMES = {"wins": 1, "draws": 0, "losses": -1}


class Match(Policy):
    """At table i the hero has seat i modulo the seats, and the rival has the others."""

    eval_mode = Mode.SAMPLE

    def __init__(self, hero: Policy, rival: Policy) -> None:
        super().__init__(hero.spec)
        self._sides = {"hero/": hero, "rival/": rival}

    def state_sizes(self, agent: str, mode: Mode) -> dict[str, int]:
        return {
            side + name: size
            for side, policy in self._sides.items()
            for name, size in policy.state_sizes(agent, policy.eval_mode).items()
        }

    def step(self, time_step: TimeStep, state: ByAgent, random: Random, mode: Mode) -> TeamDecision:
        actions, after = [], Leaves()
        for side, policy in self._sides.items():
            own = {
                k.removeprefix(side): x for k, x in state[SOLE_AGENT].items() if k.startswith(side)
            }
            decision = policy.step(time_step, {SOLE_AGENT: own}, random, policy.eval_mode)
            actions.append(decision.action)
            after |= {side + name: value for name, value in decision.state[SOLE_AGENT].items()}
        tables, seats = time_step.active.shape
        heros_turn = tf.gather(time_step.active, tf.range(tables) % seats, batch_dims=1)
        action = optree.tree_map(lambda hero, rival: tf.where(heros_turn, hero, rival), *actions)
        return TeamDecision(action, {SOLE_AGENT: after}, {})

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        raise NotImplementedError("A match needs to know the seat, which only `step` is told.")

    def score(self, hands: Episodes) -> dict[str, Any]:
        """The hero's mean, with its 95% interval. A game without bets also has its outcomes."""
        betting, returns = self.spec.betting, hands.totals[RETURN]
        seat = hands.copy % returns.shape[1]
        is_hero = seat[:, None] == np.arange(returns.shape[1])
        won = returns[is_hero] / (betting.big_blind if betting else 1)
        mean = float(won.mean())
        margin = _WITHIN_95 * float(won.std()) / max(len(won) - 1, 1) ** 0.5
        interval = {"low": mean - margin, "high": mean + margin}
        if betting:
            return {"big_blinds_per_hand": mean} | interval
        outcome = np.sign(won - np.where(is_hero, -np.inf, returns).max(1))
        shares = {name: float(np.mean(outcome == sign)) for name, sign in _OUTCOMES.items()}
        by_seat = {self.spec.seats[x]: float(np.mean(outcome[seat == x] > 0)) for x in set(seat)}
        return shares | {"wins_by_seat": by_seat, "return_mean": mean} | interval
