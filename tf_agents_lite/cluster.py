"""Starts or joins a Dask cluster, and builds objects on its workers. It imports no TensorFlow."""

import contextlib
import logging
import multiprocessing
import operator
import os
import pickle
import pkgutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tf_agents_lite.errors import MaskAppeared, UserError, import_extra
from tf_agents_lite.runtime import own_process, start_tensorflow
from tf_agents_lite.settings.run import ClusterConfig

distributed = import_extra("distributed", "dask")
dask = import_extra("dask", "dask")
cloudpickle = import_extra("cloudpickle", "dask")

CONNECT_SECONDS = 10
_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.low-level-log-length": 100,
    # Dask opens HTTP ports that TLS does not guard. These leave nothing behind them.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextlib.contextmanager
def connected(config: ClusterConfig, local_workers: int = 0) -> Iterator[Any]:
    """A client of the scheduler, or else of a new cluster on loopback.

    That one takes only a certificate which is made for it, so other users cannot run code on it.
    """
    with warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.filterwarnings("ignore", "Sending large graph")
        log = logging.getLogger("distributed")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # Callers report the failures.
        if config.scheduler:
            client = _join(config)
        else:
            import_extra("cryptography", "dask")
            # Workers import from their scratch folder, which by default any user could make first.
            scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS | {"temporary-directory": scratch}))
            restore_variables = _variables_restorer()
            stack.callback(restore_variables)  # Restarting a worker sets them again.
            cluster = distributed.LocalCluster(
                n_workers=local_workers,
                threads_per_worker=1,
                processes=True,
                memory_limit=0,
                protocol="tls://",
                security=True,
                host=_LOOPBACK,
                dashboard_address=f"{_LOOPBACK}:0",
                worker_dashboard_address=f"{_LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            stack.callback(_close_quietly, cluster)
            restore_variables()
            client = distributed.Client(cluster, set_as_default=False)
        stack.callback(_close_quietly, client)
        yield client


def worker_threads(client: Any) -> dict[str, int]:
    """Each worker's address, with the tasks that it runs at once."""
    try:
        if client.status == "running":
            return client.nthreads()
    except (OSError, AttributeError):  # A client that is reconnecting has no scheduler.
        pass
    raise UserError("The connection to the Dask scheduler was lost.")


class RemoteObject:
    """An instance of `module:Class` that lives on one worker, for as long as this does.

    Only the standard library's functions and bytes are sent, so the scheduler needs no package.
    """

    def __init__(self, client: Any, worker: str, class_name: str, *arguments: Any) -> None:
        self.worker, self._client = worker, client
        build = self._submit(pkgutil.resolve_name, f"{__name__}:build")
        self._invoke = self._submit(pkgutil.resolve_name, f"{__name__}:invoke")
        self._object = self._submit(operator.call, build, class_name, cloudpickle.dumps(arguments))

    def call(self, method: str, *arguments: Any) -> Any:
        """Returns a future."""
        request = pickle.dumps((method, arguments))
        return self._submit(operator.call, self._invoke, self._object, request)

    def _submit(self, function: Any, *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, workers=[self.worker], pure=False)


def build(class_name: str, arguments: bytes) -> Any:
    """The GPU is the learner's. Unpickling a Keras model would claim it, and start the threads."""
    own_process(gpu=False)
    # Dask's workers are daemons, and a daemon may not start an environment's subprocesses.
    multiprocessing.current_process().daemon = False
    start_tensorflow(threads=1)
    return pkgutil.resolve_name(class_name)(*cloudpickle.loads(arguments))


def invoke(instance: Any, request: bytes) -> Any:
    method, arguments = pickle.loads(request)
    return getattr(instance, method)(*arguments)


def as_user_error(error: BaseException, worker: str) -> UserError | None:
    """The failures that no restart would mend."""
    if isinstance(error, MaskAppeared):
        return error
    if isinstance(error, ModuleNotFoundError):
        return UserError(
            f"The worker {worker} lacks the module {error.name or error}. Install it there."
        )
    return UserError(f"On the worker {worker}: {error}") if isinstance(error, UserError) else None


def _join(config: ClusterConfig) -> Any:
    files = {
        "tls_ca_file": config.tls_ca_file,
        "tls_client_cert": config.tls_cert,
        "tls_client_key": config.tls_key,
    }
    for path in filter(None, files.values()):
        if not Path(path).is_file():
            raise UserError(f"There is no TLS file {path}.")
    try:
        security = (
            distributed.Security(require_encryption=True, **files) if config.tls_cert else None
        )
        return distributed.Client(
            config.scheduler, timeout=CONNECT_SECONDS, security=security, set_as_default=False
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        tls = " It needs --tls_ca_file, --tls_cert and --tls_key." * (
            "tls://" in str(config.scheduler) and not config.tls_cert
        )
        raise UserError(
            f"Cannot reach --scheduler={config.scheduler}: {error}{cause}.{tls}"
        ) from None


def _variables_restorer() -> Callable[[], None]:
    """Dask's nanny writes its workers' environment variables into this process's own."""
    names = [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]
    before = {name: os.environ[name] for name in names if name in os.environ}

    def restore() -> None:
        for name in names:
            os.environ.pop(name, None)
        os.environ.update(before)

    return restore


def _close_quietly(resource: Any) -> None:
    with contextlib.suppress(OSError, RuntimeError):  # The run's own outcome matters more.
        resource.close()
