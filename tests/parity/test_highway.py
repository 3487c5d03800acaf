import json
from pathlib import Path

import numpy as np

from tests.parity.vectors import assert_close, f32
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.interface.randomness import Random

EPISODES = json.loads((Path(__file__).parent / "reference/highway_merge.json").read_text())
SOURCES_ROAD = 4  # Its y.


def test_recorded_episodes_of_the_sources_merge():
    world = make_env(EnvRequest("coordination/highway", {}, len(EPISODES)))
    state = world.reset(Random(0)) | {"speed": f32([episode["speed"] for episode in EPISODES])}
    for step in range(max(len(episode["actions"]) for episode in EPISODES)):
        moves = np.array([(episode["actions"][step:] or [[0, 0]])[0] for episode in EPISODES])
        action = {name: {"action": moves[:, i]} for i, name in enumerate(world.spec.names)}
        state, outcome = world.step(state, action, Random(0))
        places = np.column_stack([state["x"], state["y"][:, 1] + SOURCES_ROAD])
        over, reward = outcome.episode_over.numpy(), outcome.reward.numpy()
        for copy, episode in enumerate(EPISODES):
            if step < len(episode["positions"]):
                assert not over[copy]
                assert_close(places[copy], episode["positions"][step], atol=1e-3, rtol=0)
            elif step == len(episode["positions"]):
                assert over[copy] and reward[copy].tolist() == episode["reward"]
    assert len({tuple(episode["reward"]) for episode in EPISODES}) == 4
