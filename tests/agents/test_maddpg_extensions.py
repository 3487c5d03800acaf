"""Policy ensembles and inferred policies, against the paper's equations."""

import numpy as np
import optree
import pytest
import tensorflow as tf
from scipy import special, stats

import tf_agents_lite
from tests.parity.vectors import GradientProbe, RecordedNoise, assert_close
from tests.support import Rig, changed, configs, toy, train
from tf_agents_lite import UserError
from tf_agents_lite.evaluation.cross_play import MixedPolicy
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.runners.collector import make_collector
from tf_agents_lite.runners.learner import Learner

# Linear networks and constant noise, so that NumPy can follow every number.
LINEAR = (
    "--algorithm=maddpg --hidden_sizes= --batch_size=32 --warmup_steps=200 --num_envs=8 "
    "--update_period_steps=200 --replay_capacity=300 --clip_norm=none --output_penalty=0"
)
TALK = f"{LINEAR} --env=mpe/simple_speaker_listener"
DECEIVE = f"{LINEAR} --env=mpe/simple_adversary --ensemble_size=3"


def update(rig, batch):
    learner = Learner(rig.agent, "xla", 0, noise=lambda *_: RecordedNoise())
    learner(batch)
    return learner.drain_metrics()


def linear(weights, inputs):
    return inputs @ weights[0] + weights[1]


def seen(rows, key="observation"):
    return getattr(rows, key)["observation"]


def draw_of(batch, index):
    return optree.tree_map(lambda leaf: leaf[index], batch)


def test_a_side_shares_one_uniform_choice_for_an_episode():
    steps = Rig(DECEIVE, "--num_envs=300 --update_period_steps=15000").collect()
    enemy, first, second = (x["action"][..., 5:].argmax(-1) for x in steps.extras.values())
    episodes = first.reshape(2, 25, -1)
    assert (first == second).all() and (episodes == episodes[:, :1]).all()
    assert stats.chisquare(np.bincount(episodes[:, 0].ravel())).pvalue > 0.01
    assert np.mean(episodes[0] == episodes[1]) == pytest.approx(1 / 3, abs=0.1)
    assert np.mean(first == enemy) == pytest.approx(1 / 3, abs=0.1)


def test_a_side_shares_its_choice_in_cross_play():
    host, guest = (Rig(DECEIVE, f"--seed={seed} --num_envs=40") for seed in range(2))
    policies = dict.fromkeys(host.env.spec.names, host.policy) | {"adversary_0": guest.policy}
    collector = make_collector(
        host.env, MixedPolicy(host.env.spec, policies), Mode.SAMPLE, 3, "graph"
    )
    collector.collect()
    state = {k: x["sub_policy"] for k, x in collector.collect().initial_state.items()}
    assert (state["agent_0"] == state["agent_1"]).all() and state["agent_0"].any(0).all()
    assert (state["agent_0"] != state["adversary_0"]).any()


def test_each_sub_policy_follows_equation_9_on_its_own_rows():
    rig = Rig(TALK, "--ensemble_size=2 --learning_rate=0")
    batch, (name, other) = rig.batches(1)[0], rig.env.spec.names
    member, rows = rig.agent.networks[name], draw_of(batch, 0)
    probe = GradientProbe(member.actor_optimizer, 0.9)
    targets = {
        j: [actor.get_weights() for actor in rig.agent.networks[j].target_actor.actors]
        for j in rows
    }
    target_critic, critic = member.target_critics[0].get_weights(), member.critics[0].get_weights()
    metrics = update(rig, batch)

    def acted(sub_policies, j, inputs):
        outputs = np.stack([linear(weights, inputs) for weights in sub_policies])
        return special.softmax(outputs[rows[j].action[:, -2:].argmax(1), np.arange(32)], 1)

    after = [seen(rows[j], "next_observation") for j in (name, other)]
    after += [acted(targets[j], j, x) for j, x in zip((name, other), after, strict=True)]
    y = rows[name].reward + 0.95 * linear(target_critic, np.hstack(after))[:, 0]
    now = [seen(rows[j]) for j in (name, other)] + [rows[j].action[:, :-2] for j in (name, other)]
    error = linear(critic, np.hstack(now))[:, 0] - y
    assert_close(metrics[f"critic_loss/{name}"], np.mean(error**2))

    action = acted([actor.get_weights() for actor in member.actor.actors], name, now[0])
    slope = critic[0][14:17, 0]  # dQ/da, after 3 + 11 observed numbers.
    by_logit, expected = -action * (slope - (action @ slope)[:, None]), []
    for k in range(2):
        own = rows[name].action[:, k - 2] == 1
        assert 0 < own.sum() < 32
        expected += [now[0][own].T @ by_logit[own] / 32, by_logit[own].sum(0) / 32]
    assert_close(probe.latest(), np.concatenate(expected, axis=None))


def test_only_the_named_side_has_an_ensemble():
    policy = Rig(DECEIVE, "--ensemble_agents=agent --share_networks").learn(1).policy
    sizes = [policy.state_sizes(name, Mode.SAMPLE) for name in policy.spec.names]
    assert sizes == [{}, {"sub_policy": 3}, {"sub_policy": 3}]


def test_the_models_follow_equation_7_and_the_target_equation_8():
    rig = Rig(TALK, "--infer_policies --inferred_entropy_coeff=0.3 --learning_rate=0 --tau=0.5")
    batch, (name, other) = rig.batches(1)[0], rig.env.spec.names
    member, model = rig.agent.networks[name], rig.agent.inferred[name][other]
    online, slow = model.online.get_weights(), model.target.get_weights()
    target_actor, probe = member.target_actor.get_weights(), GradientProbe(model.optimizer, 0.9)
    target_critic, critic = member.target_critics[0].get_weights(), member.critics[0].get_weights()
    metrics = update(rig, batch)

    newest = draw_of(batch, -1)[other]
    log_p = special.log_softmax(linear(online, seen(newest)), 1)
    p, entropy = np.exp(log_p), -np.sum(np.exp(log_p) * log_p, 1)
    loss = -np.mean(np.sum(newest.action * log_p, 1) + 0.3 * entropy)
    assert_close(metrics[f"model_of_{other}_loss/{name}"], loss)
    by_logit = (p - newest.action + 0.3 * p * (log_p + entropy[:, None])) / 32
    gradient = np.concatenate([seen(newest).T @ by_logit, by_logit.sum(0)], axis=None)
    assert_close(probe.latest(), gradient)

    rows, moved = draw_of(batch, 0), [(a + b) / 2 for a, b in zip(online, slow, strict=True)]
    after = [seen(rows[j], "next_observation") for j in (name, other)]
    policies = zip((target_actor, moved), after, strict=True)
    after = after + [special.softmax(linear(weights, x), 1) for weights, x in policies]
    y = rows[name].reward + 0.95 * linear(target_critic, np.hstack(after))[:, 0]
    now = [seen(rows[j]) for j in (name, other)] + [rows[j].action for j in (name, other)]
    error = linear(critic, np.hstack(now))[:, 0] - y
    assert_close(metrics[f"critic_loss/{name}"], np.mean(error**2))


def test_a_gaussian_model_is_fitted_by_its_density():
    rig = Rig(LINEAR, toy("Pair", each="Strict", action="uneven"), "--infer_policies")
    batch, (name, other) = rig.batches(1)[0], rig.env.spec.names
    newest = draw_of(batch, -1)[other]
    output = rig.agent.inferred[name][other].online(rig.agent.inputs[other](newest.observation))
    mean, log_deviation = np.split(output.numpy(), 2, 1)
    normal = stats.norm(mean, np.exp(log_deviation))
    gain = np.sum(normal.logpdf(newest.action) + 1e-3 * normal.entropy(), 1)
    loss = update(rig, batch)[f"model_of_{other}_loss/{name}"]
    assert_close(loss, -np.mean(newest.weight * gain))


def test_the_models_see_the_newest_rows_also_once_replay_wraps():
    rig = Rig(TALK, "--infer_policies --replay_capacity=190")
    rollout, name = rig.runner.collect()[0], rig.env.spec.names[1]
    newest = seen(draw_of(rig.store(rollout)[0], -1)[name])
    played = rollout.steps.observation[name]["observation"].reshape(200, -1)
    np.testing.assert_array_equal(newest, played[:-33:-1])


@pytest.mark.slow
def test_both_train_resume_and_export(tmp_path):
    flags = TALK, "--ensemble_size=2 --infer_policies --hidden_sizes=4"
    whole = train(tmp_path / "whole", *flags, "--num_env_steps=600")
    train(tmp_path / "parts", *flags, "--num_env_steps=400")
    parts = train(tmp_path / "parts", *flags, "--num_env_steps=600")
    assert whole.summary["train_steps"] == 3 and not changed(parts.agent, read_arrays(whole.agent))

    name, observation = whole.agent.spec.names[0], tf.ones([2, 3])
    exported = tf_agents_lite.export(whole.root_dir, tflite=True)
    served = tf.saved_model.load(str(exported)).signatures[name]
    result = served(observation=observation, state_sub_policy=tf.constant([[0.0, 0], [0, 1]]))
    actors = whole.agent.networks[name].actor.actors
    assert_close(result["probabilities"], [tf.nn.softmax(x(observation))[0] for x in actors])
    assert result["state_sub_policy"].numpy().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ensemble_agents=agent", "needs an --ensemble_size"),
        ("--ensemble_size=2 --ensemble_agents=", "--ensemble_agents is empty"),
        ("--inferred_entropy_coeff=1", "needs --infer_policies"),
        ("--infer_policies --nogaussian_actor", "needs --gaussian_actor"),
        ("--infer_policies --algorithm=matd3", "a flag of maddpg, not of matd3"),
    ],
)
def test_flags_that_would_do_nothing_are_refused(flags, message):
    with pytest.raises(UserError, match=message):
        configs(TALK, flags)


def test_local_critics_have_nothing_to_infer():
    with pytest.raises(UserError, match="needs a critic that sees another agent"):
        Rig(TALK, "--infer_policies --local_critic=all")
