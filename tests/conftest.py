import gc
import os
from collections import Counter
from pathlib import Path

import pytest

# The problems are small, and the tests run side by side.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption("--every-case", action="store_true", help="do not sample the long tests")


def pytest_collection_modifyitems(config, items):
    """Of a test marked `sampled(k)`, keep every kth case."""
    seen, kept, dropped = Counter(), [], []
    for item in items:
        mark = None if config.getoption("every_case") else item.get_closest_marker("sampled")
        (dropped if mark and seen[item.function] % mark.args[0] else kept).append(item)
        seen[item.function] += 1
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept
    gc.freeze()  # Collections need not visit all that was imported.
    gc.set_threshold(20_000)


@pytest.fixture
def shared_data():
    """The folder of public data sets. Mark a test that uses it with `shared_data`."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA
