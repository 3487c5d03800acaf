"""Scores a policy over fresh episodes."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tf_agents_lite.envs.base import Environment
from tf_agents_lite.envs.compiled import CompiledEnvironment
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.errors import MaskAppeared
from tf_agents_lite.evaluation.baselines import CallingPolicy, RandomPolicy
from tf_agents_lite.evaluation.inspection import Inspection
from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.episodes import (
    CUT,
    LENGTH,
    Episodes,
    EpisodeTracker,
    join,
    summarize,
    together,
)
from tf_agents_lite.interface.policy import Policy
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import STANDING, Steps
from tf_agents_lite.runners.collector import Collector, make_collector
from tf_agents_lite.selfplay.matches import Match

LONGEST_EPISODE = 10_000
SHORT_EPISODE = 25
MATCH_HANDS = 10_000
_HOST_COPIES, _WORLD_COPIES, _UNROLL = 10, 100, 25

Watcher = Callable[[Steps], Steps]  # Sees each unroll, and may add measures to it.


class Evaluator:
    """Keeps its environment and its compiled collectors from one evaluation to the next."""

    def __init__(
        self,
        request: EnvRequest,
        eager: bool = False,
        copies: int | None = None,
        longest: int | None = None,
        borrowed: Environment | None = None,
    ) -> None:
        """An episode is cut after `longest` steps. With `borrowed` it makes no environment."""
        vectorization = "sync" if request.vectorization == "async" else request.vectorization
        self._copies, self._longest, self._borrowed = copies, longest, borrowed
        self._request = dataclasses.replace(
            request, copies=copies or _HOST_COPIES, vectorization=vectorization
        )
        compile = "eager" if eager else "graph"  # Too few calls to repay XLA's compiling.
        self._collector = functools.cache(
            lambda policy, env: make_collector(env, policy, policy.eval_mode, _UNROLL, compile)
        )
        self._inspection = functools.cache(lambda agent: Inspection(agent, compile))
        self._baselines = functools.cache(_baselines)

    @functools.cached_property
    def env(self) -> Environment:
        """Made at the first evaluation, so that the first step does not wait for it."""
        if self._borrowed:
            return self._borrowed
        env = make_env(self._request)
        if not self._copies and isinstance(env, CompiledEnvironment):
            env.copies = _WORLD_COPIES
        elif not self._copies and env.spec.betting:  # Hands are short and noisy: play many at once.
            env = make_env(dataclasses.replace(self._request, copies=120 * len(env.spec.seats)))
        return env

    def score(
        self,
        policy: Policy,
        seed: int,
        episodes: int | None,
        agent: Agent | None = None,
        distributions: bool = False,
    ) -> dict[str, Any]:
        """With an agent, its own measures of the episodes are added."""
        inspection = None if agent is None else self._inspection(agent)
        totals = self.play(policy, seed, episodes, self.env, inspection).totals
        summary = {"mode": str(policy.eval_mode), **summarize(totals, self.env.spec.players)}
        summary |= self.env.distributions(totals) if distributions else {}
        summary = together(summary, inspection.drain() if inspection else {})
        summary |= self.env.judge(policy.ask)
        if self.env.spec.seats[1:] and "nash_conv" not in summary and agent is not None:
            summary["against"] = self._against(self._baselines(policy), seed, summary["episodes"])
        return summary

    def full_score(
        self, policy: Policy, seed: int, episodes: int | None, agent: Agent | None = None
    ) -> dict[str, Any]:
        """The reported score: `score`, each variant of the environment, and any matches."""
        summary = self.score(policy, seed, episodes, agent, distributions=True)
        for name, variant in self.env.variants().items():
            totals = self.play(policy, seed, summary["episodes"], variant).totals
            summary[f"return_{name}"] = summarize(totals, variant.spec.players)["return_mean"]
        if self.env.spec.seats[1:]:
            rivals = {name: Match(policy, rival) for name, rival in policy.rivals().items()}
            hands = episodes or (MATCH_HANDS if self.env.spec.betting else summary["episodes"])
            summary["against"] = self._against(self._baselines(policy) | rivals, seed, hands)
        return summary

    def play(
        self,
        policy: Policy,
        seed: int,
        episodes: int | None,
        env: Environment,
        watch: Watcher | None = None,
    ) -> Episodes:
        """By default 100 episodes, or 1,000 if they are short."""
        if unheeded := env.spec.masked - policy.spec.masked:
            raise MaskAppeared(*sorted(unheeded))
        collector, limit = self._collector(policy, env), env.spec.max_episode_steps
        wanted = episodes or (1_000 if limit and limit <= SHORT_EPISODE else 100)
        longest = self._longest or limit or LONGEST_EPISODE
        env.standing = limit is None or longest < limit
        try:
            played = _play(collector, seed, wanted, longest, watch)
            if episodes is None and limit is None and played.totals[LENGTH].max() <= SHORT_EPISODE:
                return _play(collector, seed, 1_000, longest, watch)
            return played
        finally:
            env.standing = False  # Training may have lent it.

    def close(self) -> None:
        if "env" in vars(self) and not self._borrowed and not self._request.is_object:
            self.env.close()

    def _against(self, matches: Mapping[str, Match], seed: int, hands: int) -> dict[str, Any]:
        return {name: x.score(self.play(x, seed, hands, self.env)) for name, x in matches.items()}


def merit(score: Mapping[str, Any], spec: EnvSpec) -> float:
    """What picks the best policy. In a constant-sum game, self-play's own return never changes."""
    if "nash_conv" in score:
        return -score["nash_conv"]
    if "against" in score and not spec.general_sum:
        won = [
            x.get("big_blinds_per_hand", x.get("return_mean")) for x in score["against"].values()
        ]
        return score["return_mean"] + float(np.mean(won))
    return score["return_mean"]


def _baselines(policy: Policy) -> dict[str, Match]:
    rivals: dict[str, Policy] = {"random": RandomPolicy(policy.spec)}
    if policy.spec.betting:
        rivals["always_call"] = CallingPolicy(policy.spec)
    return {name: Match(policy, rival) for name, rival in rivals.items()}


def _play(
    collector: Collector, seed: int, episodes: int, longest: int, watch: Watcher | None
) -> Episodes:
    # Each copy owes a fixed number, or copies with short episodes would supply more of them.
    copies, counted = collector.copies, list[Episodes]()
    owed = episodes // copies + (np.arange(copies) < episodes % copies)
    # One copy cannot be reset alone. So once cut, it waits until all of them start again.
    for start in itertools.count():
        collector.reset(derive_seed(seed, start) if start else seed)
        tracker, playing = EpisodeTracker(), owed > 0
        while playing.any():
            steps = collector.collect()
            steps = _cut(watch(steps) if watch else steps, tracker.running.get(LENGTH, 0), longest)
            for copy, totals in tracker.add(steps):
                kept = playing[copy]
                owed[copy[kept]] -= 1
                playing[copy] &= (owed[copy] > 0) & (totals[CUT] == 0)
                counted.append(Episodes(copy[kept], {name: x[kept] for name, x in totals.items()}))
        if not owed.any():
            break
    return join(counted)


def _cut(steps: Steps, length: Any, longest: int) -> Steps:
    """Ends each episode that goes on after `longest` steps. `length` is theirs before these."""
    cut = np.zeros_like(steps.episode_over)
    if np.max(length) + len(cut) >= longest:
        for index, over in enumerate(steps.episode_over):
            length = length + steps.active[index].any(-1)
            cut[index] = (length >= longest) & ~over
            length = np.where(over | cut[index], 0, length)
    measures = steps.measures | {CUT: cut}
    for key in [key for key in measures if key.startswith(STANDING)]:
        name = key.removeprefix(STANDING)
        measures[name] = np.where(cut, measures.pop(key), measures[name])
    return steps._replace(episode_over=steps.episode_over | cut, measures=measures)
