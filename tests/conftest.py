import os
from fnmatch import fnmatch
from pathlib import Path

import hypothesis
import pytest

from tf_agents_lite.runtime import own_process, start_tensorflow

# They go first under --no-loadscope-reorder, so that no worker is left to finish one alone.
LONGEST_FILES = "test_crashes.py", "test_doc_examples.py"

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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Moves to the slow tier the cases of a test that its `first_tier` mark does not name."""
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)
    for item in items:
        marker = item.get_closest_marker("first_tier")
        case = getattr(item, "callspec", None)
        if marker and case and not any(fnmatch(case.id, pattern) for pattern in marker.args):
            item.add_marker(pytest.mark.slow)
