import contextlib
import json
import subprocess
import sys

import pytest
from distributed import Client, Security

from tests.remote.certificates import write_certificates
from tests.support import CHECKOUT, wait_for


class Cluster:
    """A real scheduler and workers, as separate processes on loopback, with TLS."""

    def __init__(self, folder, cleanup):
        self._cleanup = cleanup
        write_certificates(folder)
        self.tls = [
            f"--tls-ca-file={folder}/ca.pem",
            f"--tls-cert={folder}/cert.pem",
            f"--tls-key={folder}/key.pem",
        ]
        found = folder / "scheduler.json"
        # These are found before the real ones, so the scheduler has Dask alone.
        for module in ("numpy", "tf_agents_lite"):
            (folder / f"{module}.py").write_text("raise ModuleNotFoundError(__name__)")
        scheduler = self._start("scheduler", "--port=0", f"--scheduler-file={found}", cwd=folder)
        wait_for(lambda: found.exists() and found.read_text().strip().endswith("}"), scheduler)
        self.address = json.loads(found.read_text())["address"]
        self.flags = " ".join([f"--scheduler={self.address}", *self.tls])
        files = {"tls_ca_file": "ca", "tls_client_cert": "cert", "tls_client_key": "key"}
        security = Security(**{key: f"{folder}/{name}.pem" for key, name in files.items()})
        self.client = Client(self.address, security=security, set_as_default=False)
        cleanup.callback(self.client.close)

    def add_worker(self, *flags, cwd=CHECKOUT):
        before = len(self.client.nthreads())
        worker = self._start("worker", self.address, "--nthreads=1", "--no-nanny", *flags, cwd=cwd)
        wait_for(lambda: len(self.client.nthreads()) > before, worker)
        return worker

    def _start(self, role, *flags, cwd):
        command = [sys.executable, "-m", "dask", role, *flags, *self.tls, "--protocol=tls"]
        loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        process = subprocess.Popen([*command, *loopback], cwd=cwd, stderr=subprocess.DEVNULL)
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        return process


@pytest.fixture
def cluster(tmp_path_factory):
    with contextlib.ExitStack() as cleanup:
        yield Cluster(tmp_path_factory.mktemp("cluster"), cleanup)
