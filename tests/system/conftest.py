import functools
import os
import re
import signal

import pytest

from harness import DATA, ROOT, Undula

# A job in the background starts with Ctrl-C ignored, and tests of it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
# JAX would take three quarters of a GPU from the tests that follow.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


@functools.cache
def why_no_gpu():
    last = Undula(ROOT).call("devices").out.splitlines()[-1]
    return last if last.startswith("no GPU") else None


@pytest.fixture
def undula(tmp_path, request):
    """The program on the CPU. Tests run side by side, so those of physics take one thread, which costs less."""
    is_physics = re.match(
        r"test_(maxwell|wave|wigner|shallow_water)_(?!reproducibility|passes|checks)", request.path.name
    )
    return Undula(
        tmp_path, env={"OMP_NUM_THREADS": "1"} if is_physics and not request.config.getoption("--full") else {}
    )


@pytest.fixture
def on_gpu(tmp_path):
    if why_no_gpu():
        assert not os.environ.get("UNDULA_REQUIRE_GPU"), why_no_gpu()
        pytest.skip(why_no_gpu())
    (tmp_path / "gpu").mkdir()
    return Undula(tmp_path / "gpu", "gpu")


@pytest.fixture(params=["cpu", "gpu"])
def anywhere(request):
    """The program on each kind of device."""
    return request.getfixturevalue("undula" if request.param == "cpu" else "on_gpu")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the reference cases at their finest resolutions")


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture
def data():
    """The path of a file or folder of the validation data."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"{name} is not in {DATA}; UNDULA_DATA names the folder of validation data")
        return DATA / name

    return find
