"""What an agent's own networks say about the episodes of an evaluation."""

from typing import Any

import numpy as np

from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.interface.episodes import together
from tf_agents_lite.interface.steps import Steps


class Inspection:
    """Watches each unroll with the agent's `estimate_returns` and `probe`, where it has them."""

    def __init__(self, agent: Agent, compile: str) -> None:
        self._agent = agent
        self._estimate = agent.estimate_returns and Compiled(agent.estimate_returns, compile)
        self._probe = agent.probe and Compiled(agent.probe, compile)
        self._discount = np.ones(())
        self._probed: list[dict[str, np.ndarray]] = []

    def __call__(self, steps: Steps) -> Steps:
        bare = steps._replace(measures={})
        if self._probe:
            self._probed.append(self._probe(bare))
        if not self._estimate:
            return steps
        calibration = self._calibrate(steps, self._estimate(bare))
        return steps._replace(measures=together(steps.measures, calibration))

    def drain(self) -> dict[str, Any]:
        """Each probe's mean since the last call. `NAME/AGENT` becomes a dict by agent."""
        probed, self._probed, means = self._probed, [], dict[str, Any]()
        for key in probed[0] if probed else ():
            name, _, agent = key.partition("/")
            means.setdefault(name, {})[agent] = float(np.mean([row[key] for row in probed]))
        return means

    def _calibrate(self, steps: Steps, estimate: np.ndarray) -> dict[str, np.ndarray]:
        """Three measures, each a mean over the agents.

        `q_estimate` is Q at an agent's first step, and `discounted_return` is what followed. Q
        looks past a time limit, so `bootstrapped_return` ends a cut episode with Q of its last
        step. A critic without bias has `q_estimate` equal to that.
        """
        discounts = np.empty_like(estimate)
        for index, (first, active) in enumerate(zip(steps.first, steps.active, strict=True)):
            discounts[index] = np.where(first, 1.0, self._discount)
            self._discount = discounts[index] * np.where(active, self._agent.config.gamma, 1.0)
        cut = steps.last & ~steps.terminal
        measures = {
            "q_estimate": estimate * steps.first,
            "discounted_return": discounts * steps.reward,
            "bootstrapped_return": discounts * np.where(cut, estimate, steps.reward),
        }
        return {name: (value * steps.active).mean(-1) for name, value in measures.items()}
