"""The kernel that takes many steps in 2D, and the copies of a unit cell, against plain steps and plain smoothing."""

import numpy as np
import pytest
from test_maxwell_bulk_poles import MATERIALS
from test_maxwell_reproducibility import COMPONENTS, LAYER

from harness import dipole, maxwell, probe, pulse, relative_error, snapshot

SIDES = {
    "layers": {"all": LAYER},
    "walls": {"x_lower": "pec", "x_upper": "pmc", "y_lower": "pmc", "y_upper": "pec"},
    "wraps": {"all": "periodic"},
    "grating": {"x": "periodic", "y_lower": LAYER, "y_upper": {"kind": "absorber", "cells": 7}},
    "guide": {"x_lower": {"kind": "absorber", "cells": 6}, "x_upper": LAYER, "y": "periodic"},
}
FIELDS = {"in plane": ["Ex", "Ey", "Hz"], "along z": ["Hx", "Hy", "Ez"], "both": COMPONENTS}


def crystal(size, sides, fields, background="vacuum", precision="single"):
    """Fields everywhere, among rods that cross every window's edge, with metal, a magnet, sources and probes."""
    size = np.array(size)
    places = np.random.default_rng(1).uniform(2, size - 2, (40, 2))
    signal = {"kind": "pulse", "band": [0.03, 0.09], "delay": 6}
    case = maxwell(
        [0, 0],
        size,
        1,
        61 * 0.4,
        run={"precision": precision},
        boundary=SIDES[sides],
        background=background,
        material={
            "glass": {"permittivity": [4, 5, 6]},
            "metal": {"drude": [{"frequency": 0.1, "damping": 0.01}], "lorentz": [{"frequency": 0.2, "damping": 0.1}]},
            **(
                {"ferrite": {"permeability": 2}}
                if sides == "walls"
                else {background: MATERIALS[background]}
                if background in MATERIALS
                else {}
            ),
        },
        object=[
            {
                "shape": "sphere",
                "center": [1.2, 0.7],
                "radius": 4.1,
                "material": "glass",
                "repeat": {"count": size // 11 + 1, "spacing": 11.03},
            },
            {
                "shape": "box",
                "lower": [-1, size[1] / 2],
                "upper": [size[0] + 1, size[1] / 2 + 3.3],
                "material": "metal",
            },
            {"shape": "sphere", "center": size / 3, "radius": 6, "material": "ferrite" if sides == "walls" else "pec"},
        ],
        initial={name: f"sin(x / {2 + n} + y / 3)" for n, name in enumerate(fields)},
        source={
            f"{name}{n}": dipole(place, name[1], signal, type="electric" if name[0] == "E" else "magnetic")
            for name in fields
            for n, place in enumerate(places[:12])
        },
        monitor={
            "field": snapshot(every=27 * 0.4, fields=[*COMPONENTS, "permittivity"]),
            "traces": probe(places),
        },
    )
    case["time"]["step"] = 0.4
    case["mesh"]["zone"] = [{"axis": "y", "lower": 5, "upper": 9, "spacing": 0.8}] if sides == "layers" else []
    return case


def fingerprint(result):
    arrays = [result.read(monitor, name) for monitor in ("field", "traces") for name in COMPONENTS]
    arrays.append(result.read("diagnostics", "energy"))
    assert all(np.isfinite(array).all() for array in arrays)
    assert sum(array.any() for array in arrays) >= 7
    return [hash((array + 0).tobytes()) for array in arrays]


@pytest.mark.parametrize(
    ("size", "sides", "fields", "background", "precision"),
    [
        ([301, 190], "layers", "in plane", "vacuum", "single"),
        ([150, 61], "layers", "along z", "lorentz", "double"),
        ([250, 77], "walls", "both", "vacuum", "single"),
        ([131, 83], "walls", "in plane", "vacuum", "double"),
        ([263, 170], "wraps", "both", "vacuum", "single"),
        ([5, 7], "wraps", "both", "vacuum", "double"),
        ([37, 200], "grating", "both", "debye", "single"),
        ([260, 21], "guide", "in plane", "lorentz", "single"),
        ([90, 50], "guide", "both", "conductor", "double"),
    ],
)
def test_windows_give_the_bits_of_plain_steps(anywhere, size, sides, fields, background, precision):
    case = crystal(size, sides, FIELDS[fields], background, precision)
    if min(size) < 10:
        del case["object"][1:]
    plain = fingerprint(anywhere.run(case, "run.pass_depth=1"))
    for words in ([], ["run.pass_depth=3"]):
        result = anywhere.run(case, *words)
        assert sum(share for name, share in result.kernels.items() if name.startswith("windows")) > 0.9
        assert fingerprint(result) == plain


def test_windows_between_the_pauses_of_spectra_give_the_same_sums(anywhere):
    case = crystal([140, 90], "wraps", COMPONENTS) | {"initial": {}}
    case["source"] = {name: source | {"signal": pulse(0.02, 0.05)} for name, source in case["source"].items()}
    case["monitor"] = {"flux": {"kind": "flux", "lower": [0, 0], "upper": [70, 30], "frequencies": [0.03, 0.04]}}
    result, plain = (anywhere.run(case, "time.end=120", *words) for words in ([], ["run.pass_depth=1"]))
    assert result.kernels["windows"] > 0.9
    assert result.read("flux", "flux") == pytest.approx(plain.read("flux", "flux"), rel=1e-12, abs=0)


def test_windows_give_the_bits_of_several_ranks_and_resume_from_them(anywhere):
    case = crystal([140, 90], "grating", COMPONENTS)
    whole = anywhere.run(case)
    assert whole.kernels["windows"] > 0.9
    assert fingerprint(anywhere.run(case, ranks=2)) == fingerprint(whole)
    first = anywhere.run(case, "time.end=10.8", "run.checkpoint_every=1h", ranks=3)
    words = [anywhere.write(case), *anywhere.settings, "--resume", "--output", first.folder]
    assert fingerprint(anywhere.call(*words, folder=first.folder)) == fingerprint(whole)


@pytest.mark.parametrize(
    ("axes", "material"),
    [(2, {"permittivity": 9}), (2, MATERIALS["drude"]), (3, {"permittivity": 5, "permeability": 2})],
)
def test_copies_of_a_unit_cell_have_the_medium_that_each_would_by_itself(anywhere, axes, material):
    """No two rods are alike if each has its own material. One is missing, and a slab ends among them."""
    count = 8 if axes == 2 else 6
    size = [10 * count, 10 * count, 12][:axes]
    centres = [[4.3 + 10 * i, 5.1 + 10 * j, 6] for i in range(count) for j in range(count) if (i, j) != (5, 5)]

    def run(names, **options):
        rods = [
            {"shape": "cylinder", "center": centre, "radius": 3.3, "material": name}
            | ({"height": 7.4} if axes == 3 else {})
            for centre, name in zip(centres, names, strict=True)
        ]
        slab = {"shape": "box", "lower": [-1, -1, -1], "upper": [999, 10 * count - 12.5, 3.2], "material": "slab"}
        materials = dict.fromkeys(names, material) | {"slab": {"permittivity": 2}}
        case = maxwell([0] * axes, size, 1, 16, material=materials, object=[slab, *rods], run={"precision": "double"})
        case |= {
            "initial": {"Hz": "sin(x / 2 + y / 3)", "Ez": "cos(x / 4)"},
            "boundary": {"all": LAYER, "x": "periodic"},
        }
        result = anywhere.run(case | {"monitor": {"field": snapshot()}}, **options)
        return np.concatenate([result.read("field", name).ravel() for name in COMPONENTS]), result

    copied, result = run(["rod"] * len(centres))
    each, other = run([f"rod{n}" for n in range(len(centres))])
    assert relative_error(copied, each) < 1e-11
    assert result.summary["memory"]["device_bytes_per_cell"] < other.summary["memory"]["device_bytes_per_cell"]
    assert not np.array_equal(copied, each)  # Only a copy can differ, by rounding.
    for ranks in (2, 3):
        assert np.array_equal(run(["rod"] * len(centres), ranks=ranks)[0], copied)
