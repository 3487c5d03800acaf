"""An agent's Keras models, from the user or from its own default, and what they add to a loss."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from tf_agents_lite.errors import UserError
from tf_agents_lite.networks import user_models
from tf_agents_lite.networks.user_models import Shape, blank_inputs

Builder = Callable[[], keras.Model]
UserNetworks = Mapping[str, keras.Model | Builder]


class Built(NamedTuple):
    role: str
    agent: str
    model: keras.Model
    inputs: Sequence[Shape]
    is_users: bool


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
        self._taken: set[int] = set()  # The user's model objects that an agent holds.
        self.built: list[Built] = []
        self.forms: set[str] = set()  # The architecture of each of the user's models.
        self._recipes: dict[int, tuple[Builder, Sequence[Shape]]] = {}

    def build(
        self, role: str, agent: str, default: Builder, inputs: Sequence[Shape], output: int | None
    ) -> keras.Model:
        """A model from rows of these shapes to `output` numbers, or to any number if None."""
        self._asked |= {role, f"{role}/{agent}"}
        supplied = self._supplied.get(f"{role}/{agent}", self._supplied.get(role, default))
        is_model = isinstance(supplied, keras.Model)
        builder = _cloner(supplied, role) if is_model else supplied
        model = supplied if is_model and id(supplied) not in self._taken else builder()
        self._taken.add(id(supplied))
        if supplied is not default:
            user_models.check(model, f"The {role} network of agent {agent!r}", inputs, output)
            self.forms.add(f"{role}/{agent}: {user_models.form(model)}")
            # Each agent gets the given weights. Its own twins do not, or they would never differ.
            twins = [x.model for x in self.built if (x.role, x.agent) == (role, agent)]
            if is_model and model is not supplied:
                user_models.copy_state(model, supplied, learned_too=not twins)
            for twin in twins:
                _require_own_weights(model, twin)
            user_models.set_apart(model, twins)
        self.built.append(Built(role, agent, model, inputs, supplied is not default))
        self._recipes[id(model)] = builder, inputs
        return model

    def copy(self, model: keras.Model, same_weights: bool = True) -> keras.Model:
        """A second model of the same form, to serve as a target."""
        builder, inputs = self._recipes[id(model)]
        twin = builder()
        if not twin.built:
            twin(blank_inputs(inputs))
        _require_own_weights(twin, model)
        user_models.copy_state(twin, model, same_weights)
        return twin

    def again(self) -> "Networks":
        """For a second agent, which must share no model with the first."""
        second = Networks(self._supplied)
        second._taken |= self._taken
        return second

    def layer_without_jit(self) -> str | None:
        layers = (x for built in self.built for x in user_models.all_layers(built.model))
        return next((f"the layer {type(x).__name__}" for x in layers if not x.supports_jit), None)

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


def _require_own_weights(twin: keras.Model, model: keras.Model) -> None:
    """They may share a frozen layer."""
    if {id(x) for x in twin.trainable_weights} & {id(x) for x in model.trainable_weights}:
        raise UserError("A function that builds a network must make new layers at each call.")


def _cloner(model: keras.Model, role: str) -> Builder:
    def clone() -> keras.Model:
        try:
            return keras.models.clone_model(model)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise UserError(
                f"Keras cannot clone the {role} network. Pass a function that builds it. {error}"
            ) from error

    return clone
