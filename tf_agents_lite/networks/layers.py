"""The default architectures."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras

from tf_agents_lite.networks.user_models import Shape, one_or_list

Convolution = tuple[int, int, int]  # Filters, kernel size, stride.
# Images come with their channels last, whatever Keras's global setting is.
_Conv2D, _MaxPooling2D, _Flatten = (
    functools.partial(layer, data_format="channels_last")
    for layer in (keras.layers.Conv2D, keras.layers.MaxPooling2D, keras.layers.Flatten)
)
_UNSTRIDED_SIDE = 11  # Up to this size an image is a grid, in which every cell counts.


def dense_stack(x: Any, sizes: Sequence[int], activation: str = "relu") -> Any:
    for size in sizes:
        x = keras.layers.Dense(size, activation)(x)
    return x


def joined(parts: Sequence[Any]) -> Any:
    return parts[0] if len(parts) == 1 else keras.layers.Concatenate()(list(parts))


def linear_output(size: int, limit: float | None = None) -> keras.layers.Dense:
    """A last layer: Glorot-uniform, or uniform within `limit`."""
    return keras.layers.Dense(size) if limit is None else uniform_dense(size, limit)


def uniform_dense(size: int, limit: float, activation: str | None = None) -> keras.layers.Dense:
    return keras.layers.Dense(
        size,
        activation,
        kernel_initializer=keras.initializers.RandomUniform(-limit, limit),
        bias_initializer=keras.initializers.RandomUniform(-limit, limit),
    )


def built_linear(inputs: int, outputs: int, limit: float | None = None) -> keras.layers.Dense:
    layer = linear_output(outputs, limit)
    layer.build((None, inputs))
    return layer


def mlp(
    inputs: Sequence[int], hidden: Sequence[int], output: int, limit: float | None = None
) -> keras.Model:
    """ReLU layers over the joined inputs, and a linear output."""
    given = [keras.Input((size,)) for size in inputs]
    features = dense_stack(joined(given), hidden)
    return keras.Model(one_or_list(given), linear_output(output, limit)(features))


def pytorch_mlp(inputs: Sequence[int], hidden: Sequence[int], output: int) -> keras.Model:
    """The same, with each layer's weights and biases uniform within 1 / sqrt(its inputs)."""
    given = [keras.Input((size,)) for size in inputs]
    x = joined(given)
    for size in hidden:
        x = keras.layers.ReLU()(uniform_dense(size, x.shape[-1] ** -0.5)(x))
    return keras.Model(one_or_list(given), uniform_dense(output, x.shape[-1] ** -0.5)(x))


def convolutions(image: Any, layers: Sequence[Convolution], padding: str = "valid") -> Any:
    """ReLU convolutions, flattened. An image too small for them gets two padded 3x3 ones."""
    smallest = 1
    for _, kernel, stride in reversed(layers):
        smallest = (smallest - 1) * stride + kernel
    if padding == "valid" and (side := min(image.shape[1:3])) < smallest:
        stride = 2 if side > _UNSTRIDED_SIDE else 1
        layers, padding = [(16, 3, stride), (32, 3, stride)], "same"
    for filters, kernel, stride in layers:
        image = _Conv2D(filters, kernel, stride, padding, activation="relu")(image)
    return _Flatten()(image)


def dqn_convolutions(image: Any, filters: Sequence[int] = (32, 64, 64)) -> Any:
    """The 8x8, 4x4 and 3x3 convolutions of Mnih et al. 2015, or the first of them."""
    windows = zip(filters, ((8, 4), (4, 2), (3, 1)), strict=False)
    return convolutions(image, [(count, *window) for count, window in windows])


def encoder(shapes: Sequence[Shape], filters: Sequence[int], sizes: Sequence[int]) -> keras.Model:
    """Convolutions over each image, then dense layers over all inputs, to a linear code."""
    body = torso(shapes, lambda image: dqn_convolutions(image, filters), sizes[:-1], "relu")
    return keras.Model(one_or_list(body.inputs), linear_output(sizes[-1])(body.outputs[0]))


def residual_stages(image: Any, channels: Sequence[int]) -> Any:
    """IMPALA's deep network: for each stage a convolution, a pool and two residual blocks."""
    for filters in channels:
        image = _Conv2D(filters, 3, padding="same")(image)
        image = _MaxPooling2D(3, 2, padding="same")(image)
        for _ in range(2):
            block = image
            for _ in range(2):
                block = _Conv2D(filters, 3, padding="same")(keras.layers.ReLU()(block))
            image = keras.layers.Add()([image, block])
    return _Flatten()(keras.layers.ReLU()(image))


def torso(
    shapes: Sequence[Shape], see: Callable[[Any], Any] | None, sizes: Sequence[int], activation: str
) -> keras.Model:
    """`see` flattens each image; then dense layers run over all the inputs."""
    given = [keras.Input(shape) for shape in shapes]
    parts = [see(x) if see and len(x.shape) == 4 else x for x in given]
    return keras.Model(one_or_list(given), dense_stack(joined(parts), sizes, activation))
