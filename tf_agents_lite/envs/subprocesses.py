"""Copies of an environment in subprocesses, which import no TensorFlow."""

import atexit
import contextlib
import functools
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gymnasium
from gymnasium.vector import AsyncVectorEnv, AutoresetMode

from tf_agents_lite.envs.checks import Checked
from tf_agents_lite.envs.makers import EnvRequest, make_copy
from tf_agents_lite.envs.reported import reported
from tf_agents_lite.errors import UserError

_CLOSE_SECONDS = 5


class Subprocesses(AsyncVectorEnv):
    """Unlike Gymnasium's own, it outlives a signal to the process group, and never hangs."""

    def __init__(
        self, make: Callable[[int], gymnasium.Env], request: EnvRequest, **options: Any
    ) -> None:
        """`make` takes a copy's number."""
        makers = [functools.partial(_make_in_worker, make, copy) for copy in range(request.copies)]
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


class HostedObjects:
    """An object of any kind in each subprocess."""

    def __init__(self, make: Callable[[int], Any], request: EnvRequest) -> None:
        options = {"autoreset_mode": AutoresetMode.DISABLED, "shared_memory": False, "copy": False}
        self._hosts = Subprocesses(functools.partial(_Host, make), request, **options)
        self.close = self._hosts.close

    def apply(self, functions: Sequence[Callable[[Any], Any] | None]) -> Sequence[Any]:
        """Calls one function on each object, all at once. None leaves an object alone."""
        results = self._hosts.step(functions)[0]
        for result in results:
            if isinstance(result, UserError):
                raise result
        return results


class _Anything(gymnasium.Space):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Anything)


class _Host(gymnasium.Env):
    """Carries functions and their results as actions and observations."""

    observation_space = action_space = _Anything()

    def __init__(self, make: Callable[[int], Any], copy: int) -> None:
        self._make, self._copy = make, copy

    @functools.cached_property
    def _guest(self) -> Any:
        return self._make(self._copy)

    def step(self, action: Any) -> Any:
        try:
            result = action and action(self._guest)
        except UserError as error:  # Gymnasium would build another of its class, from the text.
            result = error
        return result, 0, False, False, {}

    def close(self) -> None:
        if "_guest" in vars(self):
            self._guest.close()


def checked_copy(request: EnvRequest, _: int = 0) -> gymnasium.Env:
    return Checked(reported(make_copy(request)))


def _make_in_worker(make: Callable[[int], gymnasium.Env], copy: int) -> gymnasium.Env:
    if multiprocessing.current_process().name.startswith("Worker<"):
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # For one that uses a GPU.
        for number in (signal.SIGINT, signal.SIGTERM):  # The trainer decides when to stop.
            signal.signal(number, signal.SIG_IGN)
    return make(copy)
