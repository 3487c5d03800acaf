"""Starts TensorFlow. Only a process that is ours has its settings changed."""

import contextlib
import functools
import gc
import importlib
import logging
import os
import platform
import random
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from tf_agents_lite.errors import UserError
from tf_agents_lite.machine import usable_cores

# Keras imports these where it finds them, for its audio, plotting and table helpers.
_KERAS_EXTRAS = ("scipy.signal", "matplotlib", "pandas", "sklearn")
_process_is_ours = False


def own_process(gpu: bool = True) -> None:
    """For binaries and workers, before TensorFlow is imported. Child processes inherit it."""
    global _process_is_ours
    _process_is_ours = True
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # pygame would look for a sound card.
    if platform.machine() == "x86_64":
        # TensorFlow leaves oneDNN off on AMD's CPUs, where it halves a convolution's time too.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if not gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"


def start_tensorflow(
    threads: int | None = None, default_threads: int | None = None, calls_at_once: int = 1
) -> None:
    """`threads` is the user's choice. `default_threads` holds only in a process that is ours."""
    if "keras" not in sys.modules:
        _require_backend(os.environ.get("KERAS_BACKEND") or "tensorflow")
        drawn = random.getstate()  # The import itself draws from Python's generator.
        with silenced(), _quick_import() if _process_is_ours else contextlib.nullcontext():
            importlib.import_module("tensorflow")
            importlib.import_module("keras")
        random.setstate(drawn)
    import keras
    import tensorflow as tf

    _require_backend(keras.backend.backend())
    # A caller that has used the GPU, or has set a limit on its memory, keeps its own choice.
    with contextlib.suppress(RuntimeError, ValueError):
        for gpu in _gpus():
            tf.config.experimental.set_memory_growth(gpu, True)
    if _process_is_ours:
        tf.get_logger().setLevel(logging.ERROR)
        threads = default_threads if threads is None else threads
    if threads is not None:
        with contextlib.suppress(RuntimeError):  # A runtime that has started keeps its pools.
            tf.config.threading.set_intra_op_parallelism_threads(threads or usable_cores())
            tf.config.threading.set_inter_op_parallelism_threads(calls_at_once)
            if threads == 1 and _process_is_ours:
                _let_threads_sleep()


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Holds back what native code writes to standard error, unless the block fails."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            os.write(original, held.read())
            raise
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)


def _let_threads_sleep() -> None:
    """An idle thread would spin after each call, on a core that this run or another one needs."""
    import tensorflow as tf
    from tensorflow.python.eager import context

    options = {"disable_thread_spinning": True}
    context.context()._config = tf.compat.v1.ConfigProto(experimental=options)


@functools.cache
def _gpus() -> list[Any]:
    import tensorflow as tf

    with silenced():  # Without a GPU, some of CUDA's libraries print an error.
        return tf.config.list_physical_devices("GPU")


def _require_backend(backend: str) -> None:
    if backend != "tensorflow":
        raise UserError(
            f"Keras runs on {backend}. Set KERAS_BACKEND=tensorflow before Keras is imported."
        )


@contextlib.contextmanager
def _quick_import() -> Iterator[None]:
    """Saves a third of the start-up, for a program that needs none of Keras's helpers."""
    hidden = [name for name in _KERAS_EXTRAS if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()  # The import makes a million objects that live as long as the process.
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.freeze()
        gc.enable()
