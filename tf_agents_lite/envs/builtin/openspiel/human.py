"""A person plays hands against a policy, in the terminal."""

from typing import Any

import numpy as np

from tf_agents_lite.envs.base import Query
from tf_agents_lite.envs.builtin.openspiel.game import Game, pass_chance
from tf_agents_lite.interface.spaces import Leaves, zeros
from tf_agents_lite.interface.specs import SOLE_AGENT


def play_hands(game: Game, query: Query, hands: int, seed: int | None) -> None:
    """The person changes seat with each hand. `q` or the end of the input stops early."""
    rng, total = np.random.default_rng(seed), 0.0
    for hand in range(hands):
        seat, state = hand % len(game.spec.seats), game.seeded(rng).new_initial_state()
        print(f"\nHand {hand + 1}. You are player {seat}.")
        memory: dict[int, Leaves] = {}
        pass_chance(state, rng)
        while not state.is_terminal():
            mine = state.current_player() == seat
            move = _ask(game, state) if mine else _reply(game, state, query, memory, rng)
            if move is None:
                print(f"\nYour total: {total:+g}")
                return
            print(f"{'You' if mine else 'The policy'}: {state.action_to_string(move)}")
            state.apply_action(move)
            pass_chance(state, rng)
        total += state.returns()[seat]
        print(f"{str(state).rstrip()}\nYou get {state.returns()[seat]:+g}.")
    print(f"\nYour total: {total:+g}")


def _ask(game: Game, state: Any) -> int | None:
    moves = {str(move): state.action_to_string(move) for move in state.legal_actions()}
    print(
        "You see:", state.information_state_string() if game.recalls else state.observation_string()
    )
    while True:
        try:
            answer = input(", ".join(f"{k} = {name}" for k, name in moves.items()) + ", q = quit: ")
        except EOFError:
            return None
        answer = answer.strip().lower()
        if answer == "q":
            return None
        for move, name in moves.items():
            if answer in (move, name.lower().rpartition("=")[2]):
                return int(move)
        print("That is not one of the legal moves.")


def _reply(
    game: Game, state: Any, query: Query, memory: dict[int, Leaves], rng: np.random.Generator
) -> int:
    observation, seat = zeros(game.spec.agents[0].observation, 1), state.current_player()
    game.write_view(state, observation, 0)
    decision = query(SOLE_AGENT, observation, memory.get(seat))
    memory[seat], shares = decision.state, decision.extras["probabilities"][0].astype(float)
    return int(rng.choice(len(shares), p=shares / shares.sum()))
