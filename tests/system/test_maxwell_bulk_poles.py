"""Conductivity and poles in the main update of E, against the lists that surfaces use and against plain steps."""

import numpy as np
import pytest
from scipy import linalg
from test_maxwell_reproducibility import COMPONENTS, LAYER, fingerprint

from harness import dipole, maxwell, probe, pulse, relative_error, snapshot

MATERIALS = {
    "conductor": {"permittivity": 3, "conductivity": 0.2},
    "debye": {"permittivity": 2, "conductivity": 0.05, "debye": [{"strength": 2.5, "time": 3}]},
    "drude": {"permittivity": 1.5, "drude": [{"frequency": 0.03, "damping": 0.01}]},
    "lorentz": {"permittivity": 2, "conductivity": 0.01, "lorentz": [{"frequency": 0.2, "damping": 0.02}]},
}
SIDES = {
    "layers": {"all": LAYER},
    "bloch": {"x": {"kind": "bloch", "k": 0.013}, "y": "pmc", "z": LAYER},
    "absorber": {"x": LAYER, "y": "periodic", "z": {"kind": "absorber", "cells": 4}},
}


def ground(size, below, ball, sides="layers", precision="single"):
    """One material fills the lower part, and a ball of another lies across its surface. A source is in each."""
    size = np.array(size)
    middle = size // 2 + 0.3
    places = [middle, [4.2, 5.5, 3.1], size - [3.3, 4.1, 2]]
    case = maxwell(
        [0, 0, 0],
        size,
        1,
        45 * 0.4,
        run={"precision": precision},
        boundary=SIDES[sides],
        material={name: MATERIALS[name] for name in (below, ball)},
        object=[
            {"shape": "box", "lower": [-1, -1, -1], "upper": [*size[:2] + 1, middle[2]], "material": below},
            {"shape": "sphere", "center": middle, "radius": 5.2, "material": ball},
        ],
        initial={"Ex": "sin(x / 2 + y / 3 + z / 4)", "Ez": "cos(x / 5 - z / 3)", "Hy": "sin(y / 2 + z)"},
        source={f"e{n}": dipole(place, [1, 2, 3], pulse(0.1, 0.3)) for n, place in enumerate(places)},
        monitor={"field": snapshot(every=22 * 0.4), "traces": probe(places)},
    )
    case["time"]["step"] = 0.4
    return case


@pytest.mark.parametrize(
    ("below", "ball", "sides"),
    [
        ("conductor", "conductor", "layers"),
        ("debye", "drude", "bloch"),
        ("drude", "conductor", "layers"),
        ("lorentz", "debye", "bloch"),
        ("debye", "lorentz", "layers"),
    ],
)
def test_they_give_what_the_lists_do(undula, below, ball, sides):
    case = ground([19, 18, 21], below, ball, sides, "double")
    bulk, listed = undula.run(case, "run.pass_depth=1"), undula.run(case, "run.pass_depth=1", "scheme.bulk_poles=false")
    assert (bulk.kernels, listed.kernels) == ({"plain_with_poles": 1}, {"plain": 1})
    for name in [*COMPONENTS, "permittivity"]:
        assert relative_error(bulk.read("field", name), listed.read("field", name)) < 1e-12
    assert bulk.results["energy"] == pytest.approx(listed.results["energy"], rel=1e-12)


@pytest.mark.parametrize(
    ("below", "ball", "sides", "precision"),
    [
        ("lorentz", "debye", "layers", "single"),
        ("debye", "drude", "layers", "double"),
        ("conductor", "conductor", "bloch", "single"),
        ("debye", "conductor", "absorber", "single"),
    ],
)
def test_passes_and_ranks_change_no_bit(anywhere, below, ball, sides, precision):
    is_gpu = anywhere.device == "gpu"
    case = ground([283, 111, 107] if is_gpu else [35, 61, 77], below, ball, sides, precision)
    plain = fingerprint(anywhere.run(case, "run.pass_depth=1"))
    for split in ([1, 1, 1], [2, 1, 1], [1, 1, 3]) if below == "lorentz" or not is_gpu else ([1, 1, 1],):
        result = anywhere.run(case, f"run.split={split}", ranks=np.prod(split))
        assert result.kernels["streaming_with_poles" if is_gpu else "cpu_rows_with_poles"] > 0.1
        assert is_gpu or sides != "layers" or split[0] > 1 or result.kernels["cpu_rows_ahead_with_poles"] > 0
        assert fingerprint(result) == plain


def test_a_gpu_has_the_bits_of_the_cpu(on_gpu):
    case = ground([35, 31, 37], "lorentz", "drude") | {"initial": {}}
    assert fingerprint(on_gpu.run(case)) == fingerprint(on_gpu.run(case, "run.device=cpu"))


def test_a_run_goes_on_from_a_checkpoint_on_other_ranks(anywhere):
    case = ground([19, 18, 31], "lorentz", "debye", "bloch")
    whole = anywhere.run(case)
    first = anywhere.run(case, "time.end=8.8", "run.checkpoint_every=1h", "run.split=[1,1,3]", ranks=3)
    words = [anywhere.write(case), *anywhere.settings, "--resume", "--output", first.folder]
    assert fingerprint(anywhere.call(*words, folder=first.folder)) == fingerprint(whole)


@pytest.mark.parametrize("in_bulk", ["true", "false"])
@pytest.mark.parametrize(
    ("material", "exact"),
    [
        ({"drude": [{"frequency": 2}]}, lambda t: np.cos(4 * np.pi * t)),
        ({"lorentz": [{"frequency": 1, "strength": 3}]}, lambda t: 0.25 + 0.75 * np.cos(4 * np.pi * t)),
        ({"conductivity": 1e8}, lambda t: 0 * t),
        ({"debye": [{"strength": 3, "time": 1e-4}]}, lambda t: 0.25 + 0 * t),
    ],
    ids=["drude", "lorentz", "metal", "fast debye"],
)
def test_an_initial_field_finds_the_poles_at_rest(anywhere, material, exact, in_bulk):
    tables = {"background": "m", "material": {"m": material}, "boundary": {"all": "periodic"}, "initial": {"Ez": 1}}
    case = maxwell([0], [0.2], 0.005, 0.25, monitor={"p": probe([[0.1]], fields=["Ez"])}, **tables)
    result = anywhere.run(case, f"scheme.bulk_poles={in_bulk}")
    assert result.read("p", "Ez").ravel() == pytest.approx(exact(result.read("p", "time")), abs=1e-3)


@pytest.mark.parametrize("in_bulk", ["true", "false"])
@pytest.mark.parametrize("time", [0.025, 0.01, 0.005, 0.001])
def test_an_initial_field_relaxes_without_ringing_and_gives_h_its_impulse(anywhere, time, in_bulk):
    """The Debye pole settles within a step. The exact answer is that of the mode's three equations for E, H and P."""
    material = {"permittivity": 2, "debye": [{"strength": 6, "time": time}]}
    tables = {"background": "m", "material": {"m": material}, "boundary": {"all": "pec"}}
    case = maxwell([0], [1], 0.01, 3, monitor={"p": probe([[0.5]], fields=["Ez"])}, **tables)
    result = anywhere.run(case | {"initial": {"Ez": "sin(pi * x)"}}, f"scheme.bulk_poles={in_bulk}")
    rates = np.array([[-3 / time, -np.pi / 2, 0.5 / time], [np.pi, 0, 0], [6 / time, 0, -1 / time]])
    exact = np.array([linalg.expm(rates * t)[0, 0] for t in result.read("p", "time")])
    error = np.abs(result.read("p", "Ez").ravel() - exact)
    assert error[1:].max() < 0.1 * (time / 0.025) + 1e-3
    assert error[5:].max() < 5e-4


def test_a_small_body_stays_on_the_lists(undula):
    case = ground([40, 40, 40], "lorentz", "lorentz")
    case["object"] = [case["object"][1] | {"radius": 3}]
    assert undula.run(case, "run.pass_depth=1").kernels == {"plain": 1}


@pytest.mark.parametrize(
    ("material", "band", "terms"),
    [
        ("silicon", [1.45, 1.65], [(10.6684293, 0.301516485), (0.0030434748, 1.13475115), (1.54133408, 1104)]),
        ("silica", [1.45, 1.65], [(0.6961663, 0.0684043), (0.4079426, 0.1162414), (0.8974794, 9.896161)]),
        ("silica", [0.6, 0.7], [(0.6961663, 0.0684043), (0.4079426, 0.1162414), (0.8974794, 9.896161)]),
        ("silicon_nitride", [1.26, 1.36], [(3.0249, 0.1353406), (40314, 1239.842)]),
    ],
)
def test_one_pole_has_the_index_of_sellmeier_s_formula(undula, material, band, terms):
    wavelengths = np.linspace(*band, 5)
    monitor = {"kind": "frequency_field", "fields": ["Ez"], "lower": [0], "upper": [2], "wavelengths": wavelengths}
    light = {"s": dipole([-0.1], "z", {"kind": "pulse", "wavelength_band": band})}
    tables = {"units": "um", "background": material, "source": light, "monitor": {"f": monitor}}
    result = undula.run(maxwell([-0.2], [2.2], 0.001, 400, run={"precision": "double"}, **tables))
    assert result.kernels == {"cpu_rows_polarised_with_poles": 1}
    burst = {"s": dipole([0.5], "z", {"kind": "burst", "wavelength": band[0], "cycles": 20})}
    assert undula.run(maxwell([0], [1], 0.01, 1, units="um", background=material, source=burst)).kernels == {
        "cpu_rows_polarised": 1
    }
    phase = np.unwrap(np.angle(result.read_complex("f", "Ez")))
    wavelengths = 299.792458 / result.read("f", "frequency")
    index = abs(phase[:, -1] - phase[:, 0]) / np.ptp(result.read("f", "x")) * wavelengths / (2 * np.pi)
    exact = np.sqrt(1 + sum(b * wavelengths**2 / (wavelengths**2 - c**2) for b, c in terms))
    assert index == pytest.approx(exact, abs=1e-4)


def test_the_rank_that_holds_the_metal_gets_fewer_cells(undula):
    metal = {"shape": "box", "lower": [-1, -1, -1], "upper": [2, 2, 0.25], "material": "gold"}
    light = {"s": dipole([0.1, 0.1, 0.6], "x", {"kind": "pulse", "wavelength_band": [0.6, 0.9]})}
    case = maxwell([0, 0, 0], [0.2, 0.2, 1], 0.01, 0.1, units="um", object=[metal], source=light)
    lower, upper = undula.run(case, ranks=2).summary["nodes_by_rank"]
    assert lower < upper / 2
    assert np.ptp(undula.run(case | {"object": []}, ranks=2).summary["nodes_by_rank"]) < 0.02 * lower + 41**2
