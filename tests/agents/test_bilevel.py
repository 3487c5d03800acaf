"""Each kind of update against a calculation in NumPy, row by row, with numerical gradients."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import huber, softmax

from tests.support import Rig, toy, train
from tf_agents_lite import UserError
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.steps import Transition
from tf_agents_lite.runners.learner import Learner

GAME = '--env=matrix/custom --env_kwargs={"leader":[[1,2,3],[4,5,6]],"follower":[[3,1,2],[4,6,5]]}'
RATE, EPSILON, CLIP, TAU, GAMMA, BONUS = 0.05, 0.1, 0.7, 0.3, 0.9, 0.2
COMMON = (
    f"{GAME} --hidden_sizes=3 --gamma={GAMMA} --adam_epsilon={EPSILON} --clip_norm={CLIP} "
    f"--tau={TAU} --target_update_period=1"
)
LEADS, REPLIES = np.eye(2), np.eye(3)


class KnownNoise(Random):
    """Gumbel noise that favours the same choice in each row."""

    def __init__(self, *_):
        self.gumbel = lambda shape: tf.broadcast_to(
            tf.constant(gumbel(shape[-1]), "float32"), shape
        )


def gumbel(size):
    return np.array([0.0, 0.9, -0.4])[:size]


def forward(weights, *inputs):
    kernel, bias, last_kernel, last_bias = weights
    return np.maximum(np.concatenate(inputs) @ kernel + bias, 0) @ last_kernel + last_bias


def adam_step(weights, loss):
    stepped = []
    for array in weights:
        gradient = np.zeros_like(array)
        for index in np.ndindex(array.shape):
            for sign in (1, -1):
                array[index] += sign * 1e-6
                gradient[index] += sign * loss(weights) / 2e-6
                array[index] -= sign * 1e-6
        gradient *= CLIP / max(CLIP, np.linalg.norm(gradient))
        stepped.append(array - RATE * gradient / (np.abs(gradient) + EPSILON / np.sqrt(0.001)))
    return stepped


def scrambled(models, rng):
    """Gives each model weights of its own, with every Q below zero."""
    weights = {}
    for name, model in models.items():
        if model is not None:
            drawn = [rng.normal(size=weight.shape) for weight in model.weights]
            model.set_weights([*drawn[:-1], drawn[-1] - 20 * ("critic" in name or "q" in name)])
    for name, model in models.items():
        if model is not None:
            weights[name] = [np.float64(array) for array in model.get_weights()]
    return weights


def random_rows(rng):
    seen, after = rng.normal(size=(2, 6, 1)).astype(np.float32)
    terminal, weight = np.arange(6) % 3 == 0, np.float32([1, 0.5, 2, 0, 1, 0.25])
    return {
        name: Transition(
            {"observation": seen},
            rng.integers(moves, size=6).astype(np.float32),
            -rng.uniform(1, 4, 6).astype(np.float32),
            terminal,
            {"observation": after},
            weight,
        )
        for name, moves in (("leader", 2), ("follower", 3))
    }


def assert_models(models, expected):
    for name, arrays in expected.items():
        for actual, array in zip(models[name].get_weights(), arrays, strict=True):
            np.testing.assert_allclose(actual.reshape(array.shape), array, 1e-4, 1e-5, err_msg=name)


@pytest.mark.first_tier("q-actor-sampled", "anticipating-q-*", "actor-actor-expected")
@pytest.mark.parametrize(
    ("leader_kind", "follower_kind", "reply"),
    [
        *itertools.product(
            ["q", "actor", "anticipating"], ["actor"], ["sampled", "expected", "greedy"]
        ),
        ("q", "q", "sampled"),
        ("anticipating", "q", "expected"),
    ],
)
def test_one_update(leader_kind, follower_kind, reply):
    rates = " ".join(f"--{x}_learning_rate={RATE}" for x in ("leader", "follower", "actor"))
    kinds = f"--leader_kind={leader_kind} --follower_kind={follower_kind} --reply={reply}"
    agent = Rig(
        "--algorithm=bilevel --follower_gamma=0.75",
        COMMON,
        rates,
        kinds,
        f"--entropy_coeff={BONUS}",
    ).agent
    models = {
        f"{stage}_{role}_{part}": getattr(getattr(getattr(agent, role), stage), part)
        for stage in ("online", "target")
        for role in ("leader", "follower")
        for part in ("critic", "actor")
    }
    rng = np.random.default_rng(1)
    w, batch = scrambled(models, rng), random_rows(rng)
    lead, follow = batch["leader"], batch["follower"]
    s, after = lead.observation["observation"], lead.next_observation["observation"]
    a, b = LEADS[lead.action.astype(int)], REPLIES[follow.action.astype(int)]

    def played(logits):
        if reply == "expected":
            return softmax(logits)
        return np.eye(len(logits))[np.argmax(logits + gumbel(len(logits)) * (reply == "sampled"))]

    def answer(stage, state, led):
        if follower_kind == "actor":
            return played(forward(w[f"{stage}_follower_actor"], state, led))
        return REPLIES[
            np.argmax([forward(w[f"{stage}_follower_critic"], state, x, led) for x in REPLIES])
        ]

    def worth(stage, role, state, led):
        pairs = [(led, x) if role == "leader" else (x, led) for x in REPLIES]
        return answer(stage, state, led) @ [
            forward(w[f"{stage}_{role}_critic"], state, *x)[0] for x in pairs
        ]

    def next_value(role, state):
        if leader_kind == "q":
            leads = LEADS[np.argmax([worth("target", "leader", state, x) for x in LEADS])]
        else:
            leads = played(forward(w["target_leader_actor"], state))
        return leads @ [worth("target", role, state, x) for x in LEADS]

    def step(name, row_loss):
        w[name] = adam_step(
            w[name], lambda x: np.mean(lead.weight * [row_loss(x, i) for i in range(6)])
        )

    def climb(name, inputs, values):
        def loss(weights, i):
            policy = softmax(forward(weights, *(part[i] for part in inputs)))
            return -policy @ (values[i] - BONUS * np.log(policy))

        step(name, loss)

    led_to = lead.reward + GAMMA * ~lead.terminal * [next_value("leader", x) for x in after]
    followed_to = follow.reward + 0.75 * ~lead.terminal * [next_value("follower", x) for x in after]
    step("online_leader_critic", lambda x, i: huber(1, forward(x, s[i], a[i], b[i])[0] - led_to[i]))
    step(
        "online_follower_critic",
        lambda x, i: huber(1, forward(x, s[i], b[i], a[i])[0] - followed_to[i]),
    )
    if follower_kind == "actor":
        values = [
            [forward(w["online_follower_critic"], s[i], x, a[i])[0] for x in REPLIES]
            for i in range(6)
        ]
        climb("online_follower_actor", (s, a), np.array(values))
    if leader_kind == "actor":
        values = [
            [forward(w["online_leader_critic"], s[i], x, b[i])[0] for x in LEADS] for i in range(6)
        ]
        climb("online_leader_actor", (s,), np.array(values))
    elif leader_kind == "anticipating":
        climb(
            "online_leader_actor",
            (s,),
            np.array([[worth("online", "leader", x, y) for y in LEADS] for x in s]),
        )
    for name in [name for name in w if "target" in name]:
        tau = 1 if follower_kind == "q" and "follower" in name else TAU
        pairs = zip(w[name], w[name.replace("target", "online")], strict=True)
        w[name] = [(1 - tau) * old + tau * new for old, new in pairs]

    Learner(agent, "graph", 0, KnownNoise)(batch)
    assert_models(models, w)


def test_one_update_of_independent_q():
    agent = Rig("--algorithm=independent_q", COMMON, f"--learning_rate={RATE} --tau=1").agent
    rng, expected = np.random.default_rng(1), {}
    models, batch = {f"{name}_q": q for name, q in agent.q.items()}, random_rows(rng)
    for (name, weights), rows in zip(scrambled(models, rng).items(), batch.values(), strict=True):
        agent.target_q[name[:-2]].set_weights(weights)
        weights = [*weights[:2], weights[2][0], weights[3][0, 0]]
        best = [forward(weights, x).max() for x in rows.next_observation["observation"]]
        targets = rows.reward + GAMMA * ~rows.terminal * best

        def loss(x, rows=rows, targets=targets):
            q = [
                forward(x, s)[int(a)]
                for s, a in zip(rows.observation["observation"], rows.action, strict=True)
            ]
            return np.mean(rows.weight * huber(1, q - targets))

        expected[name] = adam_step(weights, loss)
    Learner(agent, "graph", 0)({k: x._replace(action=x.action[:, None]) for k, x in batch.items()})
    assert_models(models, expected)


def test_it_finds_the_stackelberg_point_and_exports_both_roles(tmp_path):
    flags = "--num_env_steps=6000 --actor_delay=300 --eval_period_steps=0"
    result = train(tmp_path, "--preset=bilevel_maintain", flags)
    assert result.summary["eval"]["return_by_agent"] == {"leader": 20, "follower": 15}
    assert result.summary["eval"]["at_stackelberg"] == 1
    served, seen = tf.saved_model.load(str(result.saved_model)).signatures, tf.ones([3, 1])
    assert served["leader"](observation=seen)["action"].numpy().tolist() == [0, 0, 0]
    replies = served["follower"](observation=seen, leader_action=tf.constant([0, 1, 2], tf.int64))
    assert replies["action"].numpy().tolist() == [0, 1, 2]


def test_a_flag_names_the_leader_and_both_explore_at_once():
    rig = Rig("--algorithm=bilevel --leader=second --update_period_steps=9", toy("TeamGuess"))
    assert rig.policy.seen_actions("first") == {"leader_action": "second"}
    assert set(rig.collect().extras["second"]["action"].ravel()) == {0, 1, 2}


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--env=mpe/simple_spread", "it has 3 agents, not a leader and a follower"),
        ("--env=games/paddles", "agent 'left'.*Box.*one Discrete action"),
        ("--env=openspiel/kuhn_poker", "take turns"),
        ("--env=matrix/escape --leader=boss", "agents are leader and follower"),
    ],
)
def test_anything_else_is_refused(flags, said):
    with pytest.raises(UserError, match=said):
        Rig("--algorithm=bilevel", flags)
