import os
from pathlib import Path

import hypothesis

from tf_agents_lite.runtime import own_process, start_tensorflow

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
own_process()
start_tensorflow(threads=1)


def pytest_addoption(parser):
    parser.addoption(
        "--reference-dir",
        type=Path,
        default=Path(__file__).parent / "parity" / "reference",
        help="The folder of reference vectors for tests/parity.",
    )
    parser.addoption("--kills", type=int, default=20, help="Times that a family's run is killed.")
