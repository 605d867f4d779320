"""Maps of absorbed power, and the SAR."""

import numpy as np
import pytest
from test_maxwell_angles import OCTAVE, box, film, wave

from gradients import simulation, worst
from harness import dipole, maxwell, pulse

LIGHT, VACUUM_IMPEDANCE = 299792458, 376.730313412


@pytest.mark.parametrize(
    ("material", "words", "ranks"),
    [
        ({"permittivity": 3, "conductivity": 4}, [], 1),
        ({"drude": [{"frequency": 2, "damping": 0.3}]}, ["symmetry={x='pec',y='pmc'}"], 1),
        ({"index": 1.5, "conductivity": "9 * (z + 0.5)^2"}, [], 2),
    ],
    ids=["conductor", "metal", "graded"],
)
def test_a_sphere_absorbs_the_flux_that_enters_it(anywhere, material, words, ranks):
    case = maxwell([-0.5] * 3, [0.5] * 3, 0.05, 40, material={"m": material}, source={"w": wave("z", "x", **box(0.4))})
    case["object"] = [{"shape": "sphere", "center": [0, 0, 0.02], "radius": 0.22, "material": "m"}]
    case["monitor"] = {kind: {"kind": kind, "frequencies": OCTAVE} | box(0.3) for kind in ("flux", "absorption")}
    result = anywhere.run(case, *words, ranks=ranks)
    assert result.read("absorption", "cross_section") == pytest.approx(-result.read("flux", "cross_section"), rel=3e-3)
    absorbed = result.read("absorption", "absorbed")
    assert result.read("absorption", "loss").sum(axis=(1, 2, 3)) * 0.05**3 == pytest.approx(absorbed)
    assert result.results["absorption"]["mean_absorbed"] == pytest.approx(absorbed.mean())


@pytest.mark.parametrize("conductivity", [3, 1e5])
def test_a_film_absorbs_what_it_does_not_pass_or_reflect(undula, conductivity):
    case = film([0.02], 0.01, {"angle": 40, "polarization": "p"}, {"conductivity": conductivity})
    case["monitor"]["a"] = {"kind": "absorption", "frequencies": OCTAVE}
    result = undula.run(case, "time.end=40")
    rest = 1 - sum(result.read(name, "efficiency").sum(axis=1) for name in "rt")
    assert result.read("a", "absorbed") == pytest.approx(rest, rel=0.03)
    if conductivity > 100:
        assert rest == pytest.approx(4 * np.sqrt(np.pi * OCTAVE / conductivity) / np.cos(np.radians(40)), rel=0.05)


def test_a_slab_of_tissue_has_the_sar_of_its_closed_form(anywhere):
    frequency, permittivity, conductivity, density = 1.8e9, 40, 1.4, 1050
    case = maxwell(
        [0, 0, -0.01], [0.03, 0.03, 0.05], 0.001, 6e-9, units="si", boundary={"x": "periodic", "y": "periodic"}
    )
    case["mesh"]["spacing"] = [0.005, 0.005, 0.0005]
    case["material"] = {"head": {"permittivity": permittivity, "conductivity": conductivity, "density": density}}
    case["object"] = [{"shape": "box", "lower": [-1, -1, 0], "upper": [1, 1, 1], "material": "head"}]
    case["source"] = {"w": wave("z", "x", position=-0.005, signal=pulse(0.5e9, 3e9))}
    result = anywhere.run(case | {"monitor": {"a": {"kind": "absorption", "frequencies": [frequency]}}})
    k = 2 * np.pi * frequency / LIGHT
    index = np.sqrt(permittivity + 1j * conductivity * VACUUM_IMPEDANCE / k)
    at_skin, decay = conductivity * VACUUM_IMPEDANCE * abs(2 / (1 + index)) ** 2 / density, 2 * k * index.imag
    depth = result.read("a", "z_half")
    assert result.read("a", "sar")[0, depth > 0, 2, 2] == pytest.approx(
        at_skin * np.exp(-decay * depth[depth > 0]), rel=0.02
    )
    side = 0.9 * (0.01 / (0.9 * density)) ** (1 / 3)  # Its depth in the tissue: a tenth of it may be air.
    exact = at_skin * (1 - np.exp(-decay * side)) / (decay * side)
    print(f"figure: the peak SAR in 10 g: {result.results['a']['peak_sar'] / exact - 1:.2%}")
    assert result.results["a"]["peak_sar"] == pytest.approx(exact, rel=0.02)


def test_what_is_absorbed_has_a_gradient_by_a_lens():
    case = maxwell([-1, -1], [1, 1], 0.05, 40, material={"lens": {"index": 1.5}, "cell": {"conductivity": 3}})
    rod = {"shape": "cylinder", "radius": 0.213}
    case["object"] = [rod | {"center": [-0.2, 0], "material": "lens"}, rod | {"center": [0.6, 0], "material": "cell"}]
    case["source"] = {"d": dipole([-0.8, 0], "y", pulse(0.5, 1.3))}
    case["monitor"] = {"a": {"kind": "absorption", "frequencies": [0.8, 1], "lower": [0.3, -0.3], "upper": [0.9, 0.3]}}
    assert worst(simulation(case), {"material.lens.index": 1.5}, ["a.absorbed"]) < 1e-3


def test_a_ports_own_resistor_heats_no_tissue(undula):
    case = maxwell([-0.02] * 3, [0.02] * 3, 0.002, 4e-8, units="si", background="t", symmetry={"x": "pmc", "y": "pmc"})
    case["material"] = {"t": {"permittivity": 39.2, "conductivity": 1.8, "density": 1000}}
    arms = [[0.002, 0.008], [-0.008, -0.002]]
    case["object"] = [{"shape": "box", "lower": [0, 0, a], "upper": [0, 0, b], "material": "pec"} for a, b in arms]
    case["port"] = {"f": {"kind": "lumped", "lower": [0, 0, -0.002], "upper": [0, 0, 0.002], "direction": "+z"}}
    band = {"frequencies": [2e9, 2.5e9]}
    case["monitor"] = {
        "s": {"kind": "s_parameters"} | band,
        "a": {"kind": "absorption"} | band | box(0.018),
        "out": {"kind": "flux"} | band | box(0.018),
    }
    result = undula.run(case, "time.decay=1e-7")
    rest = 1 - np.abs(result.read_complex("s", "s").ravel()) ** 2 - result.read("out", "flux")
    assert result.read("a", "absorbed") == pytest.approx(rest, rel=0.03)
    assert result.read("a", "sar").sum(axis=(1, 2, 3)) * 1000 * 0.002**3 == pytest.approx(rest, rel=0.1)
