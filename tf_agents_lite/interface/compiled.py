"""Calls a tensor function on NumPy arrays, compiled, at little cost per call."""

import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import optree
import tensorflow as tf

from tf_agents_lite.interface.internals import quick_call
from tf_agents_lite.interface.kernels import quick_kernels

# A tensor costs about as much to pass as this many numbers cost to copy.
_PACKED_SIZE = 8192
_PACKED_IN_LOOPS = 128


class Compiled:
    """`function` in one of the compile modes. Arguments and results are nests of arrays."""

    def __init__(self, function: Callable[..., Any], mode: str) -> None:
        self._function, self._mode = function, mode
        self._traces: dict[tuple[Any, ...], _Trace] = {}
        self.seconds = 0.0  # Spent in calls, but for those that compiled.
        self.compile_seconds = 0.0

    @property
    def traces(self) -> list[Any]:
        """The concrete function for each form of the arguments so far."""
        return [trace.concrete for trace in self._traces.values()]

    def __call__(self, *arguments: Any) -> Any:
        started = time.perf_counter()
        if self._mode == "eager":
            tensors = optree.tree_map(tf.convert_to_tensor, arguments)
            result = optree.tree_map(np.asarray, self._function(*tensors))
        else:
            leaves, structure = optree.tree_flatten(arguments)
            key = (structure, *[(leaf.shape, leaf.dtype) for leaf in leaves])
            if (trace := self._traces.get(key)) is None:
                self._traces[key] = _Trace(self._function, self._mode == "xla", leaves, structure)
                result = self._traces[key](leaves)
                self.compile_seconds += time.perf_counter() - started
                return result
            result = trace(leaves)
        self.seconds += time.perf_counter() - started
        return result


class _Trace:
    """One concrete function. Its small arguments travel as one vector, as do its small results."""

    def __init__(
        self,
        function: Callable[..., Any],
        xla: bool,
        leaves: Sequence[np.ndarray],
        structure: optree.PyTreeSpec,
    ) -> None:
        packs = [_packs(leaf, _PACKED_SIZE) for leaf in leaves]
        self._packed = [i for i, packed in enumerate(packs) if packed]
        self._apart = [i for i, packed in enumerate(packs) if not packed]
        specs = [tf.TensorSpec(leaf.shape, leaf.dtype) for leaf in leaves]

        @tf.function(jit_compile=xla, autograph=False)
        def compiled(*inputs: tf.Tensor) -> list[tf.Tensor]:
            result = function(*structure.unflatten(self._unpack(inputs, specs)))
            outputs, self._result = optree.tree_flatten(result)
            return self._pack_outputs(outputs)

        with quick_kernels():
            self.concrete = compiled.get_concrete_function(*map(tf.constant, self._pack(leaves)))
        self._call = quick_call(self.concrete)

    def __call__(self, leaves: Sequence[np.ndarray]) -> Any:
        arrays = self._call(self._pack(leaves))
        return self._result.unflatten(
            [
                arrays[i] if span is None else arrays[i][span].reshape(shape)
                for i, span, shape in self._places
            ]
        )

    def _pack_outputs(self, outputs: list[tf.Tensor]) -> list[tf.Tensor]:
        apart, small, size = list[tf.Tensor](), list[tf.Tensor](), 0
        self._places: list[tuple[int, slice | None, tuple[int, ...]]] = []
        for output in map(tf.convert_to_tensor, outputs):
            count = output.shape.num_elements()
            if output.dtype == tf.float32 and count is not None and count <= _PACKED_SIZE:
                self._places.append((-1, slice(size, size + count), tuple(output.shape)))
                small.append(tf.reshape(output, [-1]))
                size += count
            else:
                self._places.append((len(apart), None, ()))
                apart.append(output)
        return [*apart, tf.concat(small, 0)] if small else apart

    def _pack(self, leaves: Sequence[np.ndarray]) -> list[np.ndarray]:
        inputs = [leaves[i] for i in self._apart]
        if self._packed:
            small = [leaves[i] for i in self._packed]
            inputs.append(np.concatenate(small, axis=None, dtype=np.float32))
        return inputs

    def _unpack(self, inputs: Sequence[tf.Tensor], specs: list[tf.TensorSpec]) -> list[tf.Tensor]:
        leaves = dict(zip(self._apart, inputs, strict=False))
        if self._packed:
            leaves |= _unpacked(inputs[-1], {i: specs[i] for i in self._packed})
        return [leaves[i] for i in range(len(specs))]


def xla_obstacle(function: Callable[..., Any], *arguments: Any) -> str | None:
    """An operation of the function that XLA lacks, if there is one. Nothing is run."""
    compiled = tf.function(function, autograph=False, jit_compile=True)
    try:
        compiled.experimental_get_compiler_ir(*optree.tree_map(tf.constant, arguments))("hlo")
    except (ValueError, tf.errors.OpError) as error:
        named = re.search(r"on XLA_\w+: (\w+)|node ([\w/]+)", str(error))
        return f"the operation {named[1] or named[2]}" if named else "one of the operations"
    return None


class Stack:
    """Room for so many nests of tensors, which a tf.while_loop writes one at a time."""

    def __init__(self, example: Any, length: int) -> None:
        leaves, self._structure = optree.tree_flatten(example)
        self.empty = [tf.TensorArray(x.dtype, length, element_shape=x.shape) for x in leaves]

    def write(self, columns: list[tf.TensorArray], index: tf.Tensor, row: Any) -> list[Any]:
        pairs = zip(columns, optree.tree_leaves(row), strict=True)
        return [column.write(index, leaf) for column, leaf in pairs]

    def read(self, columns: list[tf.TensorArray]) -> Any:
        return self._structure.unflatten([column.stack() for column in columns])


def scan(step: Callable[[Any], tuple[Any, Any]], carry: Any, length: int) -> tuple[Any, Any]:
    """Applies `carry, output = step(carry)` repeatedly, and stacks the outputs."""
    if length == 1 or tf.executing_eagerly():
        outputs = []
        for _ in range(length):
            carry, output = step(carry)
            outputs.append(output)
        return carry, optree.tree_map(lambda *rows: tf.stack(rows), *outputs)

    traced = tf.function(step, autograph=False)
    example, structure = optree.tree_flatten(
        traced.get_concrete_function(carry).structured_outputs[1]
    )
    # Each array that the loop records costs it a kernel, so the small ones share a row.
    small = {i: x for i, x in enumerate(example) if _packs(x, _PACKED_IN_LOOPS)}
    apart = {i: x for i, x in enumerate(example) if i not in small}
    width = sum(x.shape.num_elements() for x in small.values())
    stack = Stack((tf.TensorSpec([width]), apart), length)

    def body(index: tf.Tensor, carry: Any, columns: list[tf.TensorArray]) -> tuple[Any, ...]:
        carry, output = traced(carry)
        leaves = optree.tree_leaves(output)
        row = [tf.reshape(tf.cast(leaves[i], tf.float32), [-1]) for i in small]
        record = tf.concat([tf.zeros([0]), *row], 0), {i: leaves[i] for i in apart}
        return index + 1, carry, stack.write(columns, index, record)

    _, carry, columns = tf.while_loop(lambda i, *_: i < length, body, (0, carry, stack.empty))
    rows, leaves = stack.read(columns)
    leaves |= _unpacked(rows, small)
    return carry, structure.unflatten(leaves[i] for i in range(len(example)))


def _packs(leaf: Any, most: int) -> bool:
    """Whether an array or a tensor is small, and float32 holds its values."""
    return leaf.dtype in (np.float32, np.bool_) and math.prod(leaf.shape) <= most


def _unpacked(rows: tf.Tensor, forms: Mapping[int, Any]) -> dict[int, tf.Tensor]:
    """Splits the last axis into tensors with the shapes and types of these."""
    sizes = [x.shape.num_elements() for x in forms.values()]
    parts = tf.split(rows, sizes, -1) if forms else []
    return {
        i: tf.cast(tf.reshape(part, [*rows.shape[:-1], *x.shape]), x.dtype)
        for (i, x), part in zip(forms.items(), parts, strict=True)
    }


def merged(tensor: tf.Tensor) -> tf.Tensor:
    """Joins the first two axes."""
    return tf.reshape(tensor, [-1, *tensor.shape[2:]])
