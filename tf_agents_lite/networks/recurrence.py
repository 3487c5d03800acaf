"""An LSTM cell, for one step and along a rollout."""

from typing import Any

import keras
import tensorflow as tf

from tf_agents_lite.interface.spaces import Leaves

HIDDEN, CELL = "hidden", "cell"


def lstm_step(lstm: keras.layers.LSTMCell, features: tf.Tensor, state: Leaves) -> Leaves:
    hidden, cell = lstm(features, [state[HIDDEN], state[CELL]])[1]
    return {HIDDEN: hidden, CELL: cell}


def lstm_unroll(
    lstm: keras.layers.LSTMCell, features: tf.Tensor, state: Leaves, first: tf.Tensor
) -> Leaves:
    """The state after each step, [T, B, size]. It starts afresh at a step that is `first`."""
    length, state = first.shape[0], {name: state[name] for name in (HIDDEN, CELL)}
    kept = 1 - tf.cast(first, tf.float32)[..., None]
    inputs = tf.TensorArray(features.dtype, length).unstack(features)
    # Read inside the loop, the weights would be recorded at each step for the gradient.
    weights = [(weight, tf.convert_to_tensor(weight.value)) for weight in lstm.weights]

    def step(index: tf.Tensor, state: Leaves, lists: Leaves) -> tuple[Any, ...]:
        before = {name: kept[index] * value for name, value in state.items()}
        with keras.StatelessScope(weights):
            state = lstm_step(lstm, inputs.read(index), before)
        return index + 1, state, {name: _appended(lists[name], x) for name, x in state.items()}

    lists = {name: _empty_list(value, length) for name, value in state.items()}
    start = tf.constant(0), state, lists
    lists = tf.while_loop(lambda index, *_: index < length, step, start, maximum_iterations=length)[
        2
    ]
    return {name: _stacked(lists[name], value, length) for name, value in state.items()}


# Lists and not TensorArrays, whose gradient under XLA copies the whole array at each step.
def _empty_list(row: tf.Tensor, length: int) -> tf.Tensor:
    return tf.raw_ops.EmptyTensorList(
        element_shape=row.shape, max_num_elements=length, element_dtype=row.dtype
    )


def _appended(rows: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.TensorListPushBack(input_handle=rows, tensor=row)


def _stacked(rows: tf.Tensor, row: tf.Tensor, length: int) -> tf.Tensor:
    return tf.raw_ops.TensorListStack(
        input_handle=rows, element_shape=row.shape, element_dtype=row.dtype, num_elements=length
    )
