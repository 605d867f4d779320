"""The worked studies find their known answers. Without --full they take fewer and coarser runs."""

import runpy
import sys
from pathlib import Path

import pytest
from PIL import Image
from test_python import notebook  # noqa: F401

from harness import ROOT

STUDIES = ROOT / "scripts/studies"


@pytest.fixture
def conduct(monkeypatch):
    monkeypatch.syspath_prepend(STUDIES)

    def call(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *words])
        runpy.run_path(str(STUDIES / f"{name}.py"), run_name="__main__")

    return call


WITH_GRADIENTS = ["marmousi", "mode_converter", "splitter", "well_transfer"]


@pytest.mark.filterwarnings("ignore:.*(cells|points) a wavelength", "ignore:the (gradient may|fields have not)")
@pytest.mark.parametrize(
    "name",
    [
        "bands",
        "mie",
        "manning",
        "heat_capacity",
        "kerr_cat",
        "levitation",
        "metasurface",
        "flood_probability",
        "convergence",
        *WITH_GRADIENTS,
    ],
)
def test_a_study_meets_its_known_answer(conduct, capsys, data, full, name):
    folder = ["--data", str(data("marmousi").parent)] if name == "marmousi" else []
    conduct(name, *folder, *([] if full else ["--quick"]))
    checks = [line for line in capsys.readouterr().out.splitlines() if "the limit" in line]
    print(*(f"figure: {name}: {line}" for line in checks), sep="\n")
    assert checks
    assert all("within" in line for line in checks)
    assert Image.open(f"{name}.out/{name}.png").width > 600


def test_a_wrong_answer_fails_a_study_and_its_figure_is_not_replaced_unasked(conduct, capsys, monkeypatch):
    import undula

    honest = undula.run
    monkeypatch.setattr(undula, "run", lambda path, keys, **more: honest(path, keys | {"system.mass": 1.1}, **more))
    for status, stream, text in [(1, "out", "BEYOND"), (2, "err", "--overwrite")]:
        with pytest.raises(SystemExit) as ending:
            conduct("heat_capacity", "--quick")
        assert ending.value.code == status
        assert text in getattr(capsys.readouterr(), stream)


def test_the_picture_of_the_solvers_is_small(conduct, full):
    if not full:
        pytest.skip("it needs --full")
    conduct("solvers")
    assert 50_000 < Path("solvers.out/solvers.png").stat().st_size < 300_000
