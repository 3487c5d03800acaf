"""Every use of TensorFlow's private parts. They are why setup.cfg bounds its version."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.eager import context, record
from tensorflow.python.eager.execute import quick_execute
from tensorflow.python.framework import auto_control_deps_utils, op_callbacks
from tensorflow.python.framework.ops import EagerTensor
from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext
from tensorflow.python.ops.control_flow_v2_func_graphs import WhileBodyFuncGraph

# Where an array already is. With no device named, each conversion would run an operation.
_HOST = "/device:CPU:0"


# TensorFlow has none, and a loop's gradient is taken through the operations that replace others.
with contextlib.suppress(KeyError):
    tf.RegisterGradient("XlaOptimizationBarrier")(lambda _, *gradients: gradients)


def quick_call(concrete: Any) -> Callable[[Sequence[np.ndarray]], list[np.ndarray]]:
    """What tf.function ends in, without the argument binding that doubles a small call's cost."""
    concrete.add_to_graph()
    name, count, eager = concrete.name, len(concrete.outputs), context.context()
    captured = concrete.captured_inputs

    def call(arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        inputs = [EagerTensor(array, _HOST) for array in arrays] + captured
        return [output._numpy() for output in quick_execute(name, count, inputs, None, eager)]

    return call


def written_variables(concrete: Any) -> list[tf.Variable]:
    """The variables that a traced function may change."""
    graph = concrete.graph
    read_only = auto_control_deps_utils.get_read_only_resource_input_indices_graph(graph)
    unchanged = {id(graph.inputs[index]) for index in read_only}
    written = {id(handle) for handle, inner in graph.captures if id(inner) not in unchanged}
    return [variable for variable in concrete.variables if id(variable.handle) in written]


def loop_counters(outermost: tf.Graph) -> Iterator[tf.Tensor]:
    """The iteration of each tf.while_loop that is being traced within `outermost`."""
    graph = tf.compat.v1.get_default_graph()
    while graph is not outermost and graph.building_function:
        if isinstance(graph, WhileBodyFuncGraph):
            yield graph.get_operations()[0].outputs[0]
        graph = graph.outer_graph


@contextlib.contextmanager
def replacing(replace: Callable[[tf.Operation], tf.Tensor | None]) -> Iterator[None]:
    """Where this thread traces an operation, `replace` may give another result.

    A tape still differentiates the original.
    """

    def callback(
        op_type: Any, inputs: Any, attrs: Any, outputs: Any, op_name: Any = None, graph: Any = None
    ) -> Any:
        if graph is None or len(outputs) != 1:
            return None
        with record.stop_recording():
            result = replace(outputs[0].op)
        return None if result is None else [result]

    op_callbacks.add_op_callback(callback)
    try:
        yield
    finally:
        op_callbacks.remove_op_callback(callback)


def is_traced_for_xla() -> bool:
    graph = tf.compat.v1.get_default_graph()
    return not tf.executing_eagerly() and GraphOrParentsInXlaContext(graph)


def kept_apart(tensor: tf.Tensor) -> tf.Tensor:
    """XLA computes it as written, and does not fold it into what uses it."""
    return xla.optimization_barrier(tensor)[0] if is_traced_for_xla() else tensor


def sorted_rows(values: tf.Tensor) -> tf.Tensor:
    """As tf.sort, which under XLA also sorts the indices."""
    return xla.sort(values) if is_traced_for_xla() else tf.sort(values)


_seeded_kernels_have_run = False


def set_global_seed(seed: int) -> None:
    """As tf.random.set_seed, which would also restart the caller's ops that have their own seed.

    It does so by clearing the kernels. That is needed only if some have drawn from our seeds.
    """
    global _seeded_kernels_have_run
    eager = context.context()
    if _seeded_kernels_have_run:
        _seeded_kernels_have_run = False
        tf.random.set_seed(seed)
    eager._seed, eager._rng = seed, _OpSeeds(seed)


@contextlib.contextmanager
def global_seed_kept() -> Iterator[None]:
    """Undoes any seeding of TensorFlow in the block."""
    eager = context.context()
    saved = eager._seed, getattr(eager, "_rng", None)
    try:
        yield
    finally:
        eager._seed, eager._rng = saved


class _OpSeeds(random.Random):
    def randint(self, low: int, high: int) -> int:
        global _seeded_kernels_have_run
        _seeded_kernels_have_run = True
        return super().randint(low, high)
