"""The layers of the source, and the inputs that ship with it."""

import json
import re

import pytest

from harness import ROOT

LAYERS = ["kernels", "src/formula", "src/device", "src/mesh", "src/io", "src/stencil", "src/solvers", "src/engine"]
LAYERS += ["src/python", "src/app"]
SOURCES = [path for top in ("kernels", "src") for path in (ROOT / top).rglob("*.*")]


def layer_of(path):
    return next(n for n, layer in enumerate(LAYERS) if path.startswith(layer + "/"))


def solver_of(path):
    found = re.match(r"(?:kernels|src/solvers)/(\w+)/", path)
    return found[1] if found and (ROOT / "src/solvers" / found[1]).is_dir() else None


def test_each_layer_includes_only_those_below_it():
    assert len(SOURCES) > 50
    for source in SOURCES:
        path = source.relative_to(ROOT).as_posix()
        for included in re.findall(r'#include "(.*)"', source.read_text()):
            assert layer_of(included) <= layer_of(path), f"{path} includes {included}"
            if path != "src/engine/solvers.cpp":
                assert solver_of(included) in (None, solver_of(path)), f"{path} includes {included}"


def test_kernels_use_no_mpi_files_or_allocation():
    for source in (ROOT / "kernels").rglob("*.*"):
        assert not re.search(r"#include <(mpi|hdf5|fstream|cstdio|vector|memory|string|map)\b", source.read_text())


LONG = ("validation", "jobs")
EXAMPLES = [path for path in sorted((ROOT / "inputs").rglob("*.toml")) if path.parent.name not in LONG]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_example_runs_without_a_warning(undula, path):
    summaries = [json.loads(file.read_text()) for file in undula.run(path).folder.rglob("summary.json")]
    assert {summary["status"] for summary in summaries} == {"done"}
    assert [warning for summary in summaries for warning in summary["warnings"]] == []
