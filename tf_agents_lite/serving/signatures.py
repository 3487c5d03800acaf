"""The functions that a SavedModel offers."""

import keyword
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import tensorflow as tf

from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.policy import Mode, Policy
from tf_agents_lite.interface.randomness import Random, RowRandom
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION, LeafSpaces, Leaves

GREEDY, SAMPLE, INITIAL_STATE, VALUE = "serving_default", "sample", "initial_state", "value"
PROBABILITIES, SEED, STATE = "probabilities", "seed", "state_"


class Signature(NamedTuple):
    inputs: dict[str, tf.TensorSpec]
    function: Callable[[Leaves], Leaves]


def signatures(agent: Agent, with_critic: bool) -> dict[str, Signature]:
    """A lone agent or a shared policy has the plain names; each agent of a team has its own."""
    policy, names = agent.policy, agent.spec.names
    own = {name: _signatures_of(policy, name) for name in names}
    if with_critic:
        for name in names:
            own[name][VALUE] = _value(agent, name)
    own = {name: {kind: _renamed(x) for kind, x in kinds.items()} for name, kinds in own.items()}
    offered = dict(own[names[0]]) if len(names) == 1 or policy.shared else {}
    for name in names:
        offered |= {signature_name(names, name, kind): value for kind, value in own[name].items()}
    return offered


def greedy_signature(agent: Agent, name: str) -> Signature:
    return _act(agent.policy, name, Mode.GREEDY)


def signature_name(agents: tuple[str, ...], agent: str, kind: str) -> str:
    if len(agents) == 1:
        return kind
    return agent if kind == GREEDY else f"{agent}_{kind}"


def input_names(leaves: Iterable[str]) -> dict[str, str]:
    """Each leaf's input. That is a Python argument, and TensorFlow does not tell capitals apart."""
    names: dict[str, str] = {}
    for leaf in sorted(leaves, key=str.swapcase):
        name, taken = leaf, set(map(str.lower, names.values()))
        while keyword.iskeyword(name) or name == "self" or name.lower() in taken:
            name = f"{OBSERVATION}_{name}"
        names[leaf] = name
    return names


def _renamed(signature: Signature) -> Signature:
    names = input_names(signature.inputs)
    return Signature(
        {names[k]: tf.TensorSpec(x.shape, x.dtype, names[k]) for k, x in signature.inputs.items()},
        lambda inputs: signature.function({leaf: inputs[name] for leaf, name in names.items()}),
    )


def _signatures_of(policy: Policy, agent: str) -> dict[str, Signature]:
    offered = {GREEDY: _act(policy, agent, Mode.GREEDY)}
    if policy.stochastic:
        offered[SAMPLE] = _act(policy, agent, Mode.SAMPLE)
    if sizes := policy.state_sizes(agent, Mode.GREEDY):
        offered[INITIAL_STATE] = Signature(
            {"batch_size": tf.TensorSpec([], tf.int32, "batch_size")},
            lambda inputs: {
                STATE + name: tf.zeros([inputs["batch_size"], size]) for name, size in sizes.items()
            },
        )
    return offered


def _act(policy: Policy, agent: str, mode: Mode) -> Signature:
    seen = {
        name: policy.spec[who].action[ACTION] for name, who in policy.seen_actions(agent).items()
    }
    leaves, sizes = policy.spec[agent].observation | seen, policy.state_sizes(agent, mode)
    specs = _specs(leaves, sizes)
    if mode is Mode.SAMPLE:
        specs[SEED] = tf.TensorSpec([None], tf.int64, SEED)

    def act(inputs: Leaves) -> Leaves:
        random = RowRandom(inputs[SEED]) if mode is Mode.SAMPLE else Random(0)
        state = {name: inputs[STATE + name] for name in sizes}
        decision = policy.act(agent, {name: inputs[name] for name in leaves}, state, random, mode)
        shown = {name: value for name, value in decision.extras.items() if name == PROBABILITIES}
        return decision.action | shown | {STATE + name: x for name, x in decision.state.items()}

    return Signature(specs, act)


def _value(agent: Agent, name: str) -> Signature:
    critic = agent.exported_critic(name)
    specs = _specs(critic.inputs, critic.state_sizes)
    return Signature(specs, lambda inputs: {VALUE: critic.value(inputs)})


def _specs(leaves: LeafSpaces, state_sizes: Mapping[str, int]) -> dict[str, tf.TensorSpec]:
    specs = [tf.TensorSpec([None, *leaf.shape], leaf.dtype, name) for name, leaf in leaves.items()]
    specs += [tf.TensorSpec([None, n], tf.float32, STATE + name) for name, n in state_sizes.items()]
    return {spec.name: spec for spec in specs}
