"""An agent's Keras models, from the user or from its own default, and what they add to a loss."""

import collections
import contextlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_agents_lite.errors import UserError

Builder = Callable[[], keras.Model]
Shape = tuple[int, ...]
UserNetworks = Mapping[str, keras.Model | Builder]


class Networks:
    """The user's models, or functions that build them, keyed `ROLE` or `ROLE/AGENT`."""

    def __init__(self, supplied: UserNetworks | None = None) -> None:
        if (policy := keras.config.dtype_policy().name) != "float32":
            raise UserError(
                f"Keras's dtype policy is {policy}, and these agents compute in float32, without "
                "mixed precision. Call keras.config.set_dtype_policy('float32') first."
            )
        self._supplied = dict(supplied or {})
        for role, value in self._supplied.items():
            if not callable(value):
                raise UserError(f"The network {role!r} is neither a Keras model nor a function.")
        self._asked: set[str] = set()
        self._takers: dict[int, set[tuple[str, str]]] = collections.defaultdict(set)
        self.forms: set[str] = set()  # The architecture of each of the user's models.
        self._recipes: dict[int, tuple[Builder, Sequence[Shape]]] = {}

    def build(
        self, role: str, agent: str, default: Builder, inputs: Sequence[Shape], output: int | None
    ) -> keras.Model:
        """A model from rows of these shapes to `output` numbers, or to any number if None."""
        self._asked |= {role, f"{role}/{agent}"}
        supplied = self._supplied.get(f"{role}/{agent}", self._supplied.get(role, default))
        builder = _cloner(supplied, role) if isinstance(supplied, keras.Model) else supplied
        is_model, takers = isinstance(supplied, keras.Model), self._takers[id(supplied)]
        model = supplied if is_model and not takers else builder()
        if supplied is not default:
            _check(model, f"The {role} network of agent {agent!r}", inputs, output)
            self.forms.add(f"{role}/{agent}: {_form(model)}")
        # Each agent gets the given weights. Its own twins do not, or they would never differ.
        if is_model and takers and (role, agent) not in takers:
            model.set_weights(supplied.get_weights())  # type: ignore[union-attr]
        takers.add((role, agent))
        self._recipes[id(model)] = builder, inputs
        return model

    def copy(self, model: keras.Model, same_weights: bool = True) -> keras.Model:
        """A second model of the same form, to serve as a target."""
        builder, inputs = self._recipes[id(model)]
        twin = builder()
        if not twin.built:
            twin(blank_inputs(inputs))
        if {id(weight) for weight in twin.weights} & {id(weight) for weight in model.weights}:
            raise UserError("A function that builds a network must make new layers at each call.")
        if same_weights:
            twin.set_weights(model.get_weights())
        return twin

    def check_all_used(self) -> None:
        if unknown := sorted(set(self._supplied) - self._asked):
            raise UserError(
                f"This agent has no network {unknown[0]!r}. "
                f"It has {', '.join(sorted(self._asked))}."
            )


def regularization(*models: keras.Layer | None) -> tf.Tensor:
    """The sum of the models' `losses`: weight regularisers, and what their latest call added.

    Call it inside the tape, straight after the models' own `training=True` pass.
    """
    losses = [loss for model in models if model is not None for loss in model.losses]
    return sum((tf.reduce_sum(tf.cast(loss, tf.float32)) for loss in losses), tf.zeros([]))


def blank_inputs(shapes: Sequence[Shape]) -> Any:
    return one_or_list([tf.zeros([2, *shape]) for shape in shapes])


def one_or_list(inputs: Sequence[Any]) -> Any:
    """A lone input as itself, as Keras models take it."""
    return inputs[0] if len(inputs) == 1 else list(inputs)


def _form(model: keras.Model) -> str:
    """Each layer's settings and each weight's shape, without the names that Keras makes up."""
    settings = []
    for layer in getattr(model, "layers", ()):
        if isinstance(layer, keras.Model):
            settings.append(_form(layer))
            continue
        with contextlib.suppress(NotImplementedError):
            settings.append(f"{type(layer).__name__} {layer.get_config()}")
    text = re.sub(r"'(name|shared_object_id|seed|code)': [^,}]*|0x[0-9a-f]+", "", str(settings))
    return f"{text} {[tuple(weight.shape) for weight in model.weights]}"


def _cloner(model: keras.Model, role: str) -> Builder:
    def clone() -> keras.Model:
        try:
            return keras.models.clone_model(model)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise UserError(
                f"Keras cannot clone the {role} network. Pass a function that builds it. {error}"
            ) from error

    return clone


def _check(model: keras.Model, title: str, inputs: Sequence[Shape], output: int | None) -> None:
    if not isinstance(model, keras.Model):
        raise UserError(f"{title} must be a keras.Model, not {type(model).__name__}.")
    try:
        result = model(blank_inputs(inputs))
    except (ValueError, tf.errors.InvalidArgumentError) as error:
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
