"""Copies of a Gymnasium environment in subprocesses, which import no TensorFlow."""

import atexit
import contextlib
import functools
import multiprocessing
import os
import signal
import time
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium.vector import AsyncVectorEnv

from tf_agents_lite.envs.checks import Checked
from tf_agents_lite.envs.makers import EnvRequest, make_copy
from tf_agents_lite.envs.reported import reported
from tf_agents_lite.errors import UserError

_CLOSE_SECONDS = 5


class Subprocesses(AsyncVectorEnv):
    """Unlike Gymnasium's own, it outlives a signal to the process group, and never hangs."""

    def __init__(self, request: EnvRequest, **options: Any) -> None:
        makers = [functools.partial(_make_in_worker, request)] * request.copies
        # Forking would copy TensorFlow's threads in mid-flight.
        super().__init__(makers, context="spawn", **options)
        self._timeout = request.timeout_seconds
        atexit.register(self.close)  # multiprocessing would send them SIGTERM, and wait for ever.

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        with self._watched():
            self.reset_async(seed, options)
            return self.reset_wait(self._timeout)

    def step(self, actions: Any) -> Any:
        with self._watched():
            self.step_async(actions)
            return self.step_wait(self._timeout)

    def close_extras(self, *_: Any, **__: Any) -> None:
        atexit.unregister(self.close)
        for pipe in filter(None, self.parent_pipes):
            with contextlib.suppress(OSError):
                pipe.send(("close", None))
        deadline = time.monotonic() + _CLOSE_SECONDS
        for process in self.processes:
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except multiprocessing.TimeoutError:
            raise UserError(
                "An environment's subprocess did not answer within "
                f"--env_timeout_seconds={self._timeout:g}."
            ) from None
        except (EOFError, ConnectionError):
            if None in self.parent_pipes:  # It was the environment's own error.
                raise
            time.sleep(0.2)  # Its pipe closes a moment before it has a status.
            ended = {n: x.exitcode for n, x in enumerate(self.processes) if not x.is_alive()}
            which = "".join(f" Copy {n} ended with status {code}." for n, code in ended.items())
            raise UserError(f"An environment's subprocess died.{which}") from None


def _make_in_worker(request: EnvRequest) -> gymnasium.Env:
    if multiprocessing.current_process().name.startswith("Worker<"):
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # For one that uses a GPU.
        for number in (signal.SIGINT, signal.SIGTERM):  # The trainer decides when to stop.
            signal.signal(number, signal.SIG_IGN)
    return Checked(reported(make_copy(request)))
