"""Checks, copies and describes the Keras models that a user gives."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.variables import instances_in

Shape = tuple[int, ...]
_PROBED_ROWS = 8


def blank_inputs(shapes: Sequence[Shape]) -> Any:
    return one_or_list([tf.zeros([2, *shape]) for shape in shapes])


def one_or_list(inputs: Sequence[Any]) -> Any:
    """A lone input as itself, as Keras models take it."""
    return inputs[0] if len(inputs) == 1 else list(inputs)


def all_layers(model: keras.Layer) -> list[keras.Layer]:
    """The model itself, and the layers in it at any depth, those of custom layers too."""
    return model._flatten_layers()


def check(model: keras.Model, title: str, inputs: Sequence[Shape], output: int | None) -> None:
    if not isinstance(model, keras.Model):
        raise UserError(f"{title} must be a keras.Model, not {type(model).__name__}.")
    for layer in all_layers(model):
        if getattr(layer, "stateful", False):
            raise UserError(
                f"{title} has a stateful {type(layer).__name__}, whose state would mix episodes "
                "and be missing from the export. For a memory, use --lstm_size."
            )
    try:
        result = model(blank_inputs(inputs))
    except (ValueError, tf.errors.InvalidArgumentError, tf.errors.UnimplementedError) as error:
        raise UserError(f"{title} must take inputs of shapes {list(inputs)}. {error}") from error
    shape: Any = getattr(result, "shape", ())
    if len(shape) != 2 or output not in (None, shape[1]):
        raise UserError(f"{title} must give [batch, {output or 'width'}], not {shape}.")
    if result.dtype != tf.float32:
        raise UserError(
            f"{title} gives {result.dtype.name}, as under a mixed-precision policy, and must give "
            "float32. Give its last layer dtype='float32'."
        )
    if not model.trainable_weights:
        raise UserError(f"{title} has no trainable weights.")
    _check_channels(model, title, inputs)


def responses(model: keras.Model, shapes: Sequence[Shape]) -> dict[str, np.ndarray]:
    """Its outputs on fixed inputs of several sizes, but for those that it refuses."""
    rng, outputs = np.random.RandomState(0), {}  # This generator's numbers never change.
    for low, high in ((0, 1), (-1, 1), (0, 8), (-30, 30)):
        drawn = [rng.uniform(low, high, (_PROBED_ROWS, *x)).astype(np.float32) for x in shapes]
        # A GPU may round otherwise.
        with tf.device("CPU"), contextlib.suppress(tf.errors.OpError):
            given = one_or_list(list(map(tf.constant, drawn)))
            outputs[f"{low}_to_{high}"] = np.asarray(model(given, training=False))
    return outputs


def copy_state(twin: keras.Model, model: keras.Model, learned_too: bool) -> None:
    """Gives a second build what the model has adapted or has frozen, and perhaps the rest."""
    for own, given in zip(twin.weights, model.weights, strict=True):
        if learned_too or not given.trainable:
            own.assign(given)
    take_up_weights(twin)
    for own, given in zip(all_layers(twin), all_layers(model), strict=False):
        if hasattr(own, "set_vocabulary") and own.get_vocabulary() != given.get_vocabulary():
            own.set_vocabulary(given.get_vocabulary())


def take_up_weights(owner: Any) -> None:
    """After weights are assigned. A Normalization layer computes with a copy of its own."""
    for layer in instances_in(owner, keras.layers.Normalization):
        layer.finalize_state()


def set_apart(twin: keras.Model, others: Sequence[keras.Model]) -> None:
    """Shuffles each weight that starts as another model's does, as under a seeded initialiser.

    Shuffling along each axis keeps the initialiser's distribution, and an orthogonal matrix so.
    """
    for weight, *firsts in zip(*(x.trainable_weights for x in (twin, *others)), strict=False):
        value = weight.numpy()
        if any(np.array_equal(value, first.numpy()) for first in firsts) and np.ptp(value):
            for axis, size in enumerate(value.shape):
                value = value.take(np.random.permutation(size), axis)
            weight.assign(value)


def form(model: keras.Model) -> str:
    """Each layer's settings and each weight's shape, without the names that Keras makes up."""
    settings = []
    for layer in getattr(model, "layers", ()):
        if isinstance(layer, keras.Model):
            settings.append(form(layer))
            continue
        with contextlib.suppress(NotImplementedError):
            settings.append(f"{type(layer).__name__} {layer.get_config()}")
    text = re.sub(r"'(name|shared_object_id|seed|code)': [^,}]*|0x[0-9a-f]+", "", str(settings))
    return f"{text} {[tuple(weight.shape) for weight in model.weights]}"


def _check_channels(model: keras.Model, title: str, inputs: Sequence[Shape]) -> None:
    images = [tuple(shape) for shape in inputs if len(shape) == 3 and shape[0] != shape[2]]
    for layer in all_layers(model):
        if getattr(layer, "data_format", None) == "channels_first" and layer.weights:
            built_for = (layer.get_build_config() or {}).get("input_shape", ())
            if tuple(built_for[1:]) in images:
                raise UserError(
                    f"{title} gets images with their channels last, and its "
                    f"{type(layer).__name__} takes them first. Give its layers "
                    "data_format='channels_last'."
                )
