"""The compiled update, on networks that are lookup tables of each case's numbers."""

import keras
import numpy as np
import pytest
from gymnasium import spaces

from tests.parity.vectors import GradientProbe, assert_close, f32
from tf_agents_lite import APPOConfig, CommImpalaConfig, ImpactConfig, ImpalaConfig
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.interface.steps import Steps
from tf_agents_lite.losses import vtrace
from tf_agents_lite.runners.learner import Learner
from tf_agents_lite.runs.loading import build_agent

CONFIGS = {
    "impala": ImpalaConfig,
    "appo": APPOConfig,
    "impact": ImpactConfig,
    "communication": CommImpalaConfig,
}
RENAMED = {
    "use_kl_loss": "kl_loss",
    "normalise_advantages": "normalize_advantages",
    "use_cpc": "cpc",
    "use_sender_bias": "sender_bias",
    "use_receiver_bias": "receiver_bias",
}


@pytest.mark.first_tier("rho_above_pg_rho")
@pytest.mark.vectors("vtrace.json")
def test_vtrace(case):
    given, settings, expected = case["inputs"], dict(case["settings"]), case["expected"]
    result = from_logits(case, "target_logits")
    for name, value in expected.items():
        assert_close(getattr(result, name), value, name)

    # An update shows its targets and advantages in its gradients.
    sizes = settings.pop("action_sizes")
    config = ImpalaConfig(value_coeff=1, entropy_coeff=0, clip_norm=None, **settings)
    _, gradients = update(config, sizes, given | {"learner_logits": given["target_logits"]})
    assert_close(f32(given["values"]) - gradients["values"], expected["value_targets"])
    heads = zip(given["target_logits"], np.moveaxis(given["actions"], -1, 0), strict=True)
    scores = [np.eye(len(x[0][0]))[taken] - keras.ops.softmax(f32(x)).numpy() for x, taken in heads]
    advantages = f32(expected["pg_advantages"])[..., None]
    assert_close(gradients["learner_logits"], -advantages * np.concatenate(scores, -1))


@pytest.mark.first_tier(
    "impala_padded", "appo_multi", "impact_kl_padded", "communication_all_terms"
)
@pytest.mark.vectors("vtrace_losses.json")
def test_update(case):
    given, expected = case["inputs"], dict(case["expected"])
    metrics, gradients = update(config_for(case), case["settings"]["action_sizes"], given)

    for name in (wanted := expected.pop("gradients")):
        assert_close(gradients[name], joined(wanted, name), name)
    # The update does not report these steps towards its losses, so the pure function gives them.
    valid = f32(given["valid_mask"])
    evaluated = "old_policy_logits" if "old_policy_logits" in given else "learner_logits"
    returns = from_logits(case, evaluated, valid=valid)
    for name in ("value_targets", "pg_advantages"):
        assert_close(getattr(returns, name), valid * f32(expected.pop(name)), name)
    expected.pop("behaviour_to_old_ratio", None)
    if case["objective"] == "impact_normalised":
        metrics["value_loss"] *= 2
    if case["objective"] == "appo":
        metrics["kl"] = metrics["behaviour_kl"]
    for name, value in expected.items():
        assert_close(metrics[name], value, name)


def from_logits(case, evaluated, valid=None):
    given, settings = case["inputs"], case["settings"]
    return vtrace.from_logits(
        *([f32(head) for head in given[name]] for name in ("behaviour_logits", evaluated)),
        np.array(given["actions"]),
        *(f32(given[name]) for name in ("rewards", "values", "bootstrap_value", "dones")),
        settings["gamma"],
        clip_rho=settings["clip_rho"],
        clip_pg_rho=settings["clip_pg_rho"],
        valid=valid,
    )


def config_for(case):
    family, _, normalised = case["objective"].partition("_")
    settings = {RENAMED.get(name, name): value for name, value in case["settings"].items()}
    del settings["action_sizes"]
    settings["average_heads"] = settings.pop("head_reduction", "sum") == "mean"
    settings.setdefault("normalize_advantages", bool(normalised))
    if case["objective"] == "impact_normalised":  # Its source does not halve the value loss.
        settings |= {"kl_loss": True, "value_coeff": 2 * settings["value_coeff"]}
    if family == "communication":
        settings["mask_extra_terms"] = False
    if settings.get("cpc"):
        horizon, size = np.shape(case["inputs"]["cpc_predictions"])[2:]
        settings |= {"cpc_horizon": horizon, "cpc_code_size": size}
    return CONFIGS[family](clip_norm=None, **settings)


def update(config, sizes, given):
    """One update's metrics, and its gradient for each of the case's network outputs."""
    table = Table(given)
    observation = {
        "observation": spaces.Discrete(table.cells),
        "messages": spaces.MultiDiscrete([table.cells + 1], start=[-1]),
    }
    action = {"action": spaces.MultiDiscrete(sizes)}
    if isinstance(config, CommImpalaConfig):
        action = {"action": spaces.Discrete(sizes[0]), "message": spaces.Discrete(sizes[1])}
    spec = EnvSpec((AgentSpec("agent", observation, action),))
    agent = build_agent(config, spec, networks={"torso": table.torso})

    table.fill(agent.networks["agent"], "learner_logits")
    if isinstance(config, ImpactConfig):
        table.fill(agent.targets["agent"], "old_policy_logits")
    for layer, name in zip(agent.extra_layers["agent"], Table.OUTPUTS[2:], strict=False):
        table.select(layer, name)

    learner = Learner(agent, "xla", 0)
    learner(steps_of(given))
    gradient = GradientProbe(agent.optimizers["agent"], config.adam_beta1).latest()
    return learner.drain_metrics(), table.gradients(gradient)


def steps_of(given):
    """Each cell observes its own number, and hears it as a message."""
    steps, unrolls = np.shape(given["rewards"])
    cells = np.arange((steps + 1) * unrolls).reshape(steps + 1, unrolls)
    now, then = ({"observation": x, "messages": x[..., None]} for x in (cells[:-1], cells[1:]))
    dones = f32(given["dones"])[..., None] > 0
    extras = {"action": f32(given["actions"]), "output": joined(given, "behaviour_logits")}
    return Steps(
        observation={"agent": now},
        active=f32(given.get("valid_mask", np.ones((steps, unrolls))))[..., None] > 0,
        first=np.zeros_like(dones),
        next_observation={"agent": then},
        reward=f32(given["rewards"])[..., None],
        last=dones,
        terminal=dones,
        episode_over=dones[..., 0],
        measures={},
        extras={"agent": extras},
        initial_state={"agent": {}},
    )


class Table:
    """A linear torso whose kernel is [heard or silent, T + 1, B, every output of the network].

    The layers after it each select their own columns. Step T holds the bootstrap value.
    """

    OUTPUTS = ("learner_logits", "values", "cpc_codes", "cpc_predictions")

    def __init__(self, given):
        self.given, self.columns, self.width = given, {}, 0
        steps, unrolls = np.shape(given["rewards"])
        for name in filter(given.__contains__, self.OUTPUTS):
            size = joined(given, name)[0, 0].size
            self.columns[name] = slice(self.width, self.width + size)
            self.width += size
        self.cells, self.shape = (steps + 1) * unrolls, (2, steps + 1, unrolls, self.width)

    def torso(self):
        inputs = keras.Input((2 * self.cells,))
        seen, heard = keras.ops.split(inputs, 2, axis=1)
        row = keras.ops.concatenate([heard, seen - heard], axis=1)
        return keras.Model(inputs, keras.layers.Dense(self.width, use_bias=False)(row))

    def fill(self, network, logits):
        heard, silent = kernel = np.zeros(self.shape, np.float32)
        for name, columns in self.columns.items():
            values = joined(self.given, logits if name == "learner_logits" else name)
            heard[:-1, :, columns] = values.reshape(*values.shape[:2], -1)
        heard[-1, :, self.columns["values"]] = f32(self.given["bootstrap_value"])[:, None]
        if "no_message_logits" in self.given:
            values = f32(self.given["no_message_logits"])
            silent[:-1, :, : values.shape[-1]] = values
        network.torso.set_weights([kernel.reshape(-1, self.width)])
        self.select(network.policy_head, "learner_logits")
        self.select(network.value_head, "values")

    def select(self, layer, name):
        kernel = np.eye(self.width)[:, self.columns[name]]
        layer.set_weights([kernel, np.zeros(kernel.shape[1])])

    def gradients(self, flat):
        heard, silent = flat[: np.prod(self.shape)].reshape(self.shape)
        assert not heard[-1].any(), "A gradient reached the bootstrap value."
        found = {
            name: heard[:-1, :, columns].reshape(joined(self.given, name).shape)
            for name, columns in self.columns.items()
        }
        if "no_message_logits" in self.given:
            size = np.shape(self.given["no_message_logits"])[-1]
            found["no_message_logits"] = silent[:-1, :, :size]
        return found


def joined(arrays, name):
    per_head = name.endswith("logits") and name != "no_message_logits"
    return np.concatenate([f32(x) for x in arrays[name]], -1) if per_head else f32(arrays[name])
