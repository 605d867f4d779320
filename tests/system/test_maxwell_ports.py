"""Guided modes, mode sources and monitors, lumped ports and S-parameters."""

import h5py
import numpy as np
import pytest
import skrf

from exact import slab_index
from harness import ROOT, dipole, maxwell, observed_orders, pulse

INPUTS = ROOT / "inputs/maxwell"
TABLES = ROOT / "tests/system/data"


def box(lower, upper, material="core"):
    return {"shape": "box", "lower": lower, "upper": upper, "material": material}


def modes(lower, upper, frequencies, count=1, **more):
    return {"kind": "modes", "lower": lower, "upper": upper, "frequencies": frequencies, "count": count} | more


def section(reach, spacing, objects, materials, frequencies, count, sides="pml", **more):
    """An input that only finds the modes across x."""
    lower = [0, *(-np.array(reach))]
    return maxwell(
        lower,
        [spacing, *reach],
        spacing,
        0,
        boundary={"all": sides, "x": "periodic"},
        material=materials,
        object=objects,
        monitor={"m": modes(lower, [0, *reach], frequencies, count, **more)},
    )


def slab(spacing=0.02, count=4, core=None, **more):
    return section([3], spacing, [box([-1, -0.3], [1, 0.3])], {"core": core or {"index": 2}}, [0.9, 1], count, **more)


def test_slab_modes_converge_to_the_exact_roots_at_second_order(undula):
    def exact(f):
        return np.array([slab_index(f, 2, 1, 0.6, order, has_hz) for order in (0, 1) for has_hz in (False, True)])

    errors = []
    for resolution in (20, 40, 80):
        result = undula.run(slab(1 / resolution))
        errors.append(np.abs(result.read("m", "effective_index")[1] / exact(1) - 1))
    orders = np.array([observed_orders([20, 40, 80], each) for each in np.transpose(errors)])
    group = np.abs(result.read("m", "group_index")[1] / ((1.001 * exact(1.001) - 0.999 * exact(0.999)) / 0.002) - 1)
    print(f"figure: slab modes: errors {np.max(errors, axis=1)}, orders {orders[:, 1]}, group index {group.max()}")
    assert orders.min() > 1.9
    assert errors[2].max() < 1e-3
    assert group.max() < 2e-3
    assert result.read("m", "polarization")[1] == pytest.approx([0, 1, 0, 1], abs=1e-9)


def test_a_silicon_strip_has_the_indices_that_mpb_gives(undula, full):
    expected = np.loadtxt(TABLES / "strip.csv", delimiter=",")
    materials = {"core": {"index": 3.476}, "oxide": {"index": 1.444}}
    case = section([1.2, 1.2], 0.02, [box([-1, -0.25, -0.11], [1, 0.25, 0.11])], materials, [1 / 1.55], 2)
    zones = "[{axis='y', lower=-0.3, upper=0.3, spacing=0.01}, {axis='z', lower=-0.15, upper=0.15, spacing=0.01}]"
    for name, words in [("20 nm", []), ("10 nm in the core", [f"mesh.zone={zones}", "mesh.spacing=0.04"])][: 1 + full]:
        result = undula.run(case, "background=oxide", *words)
        errors = [
            result.read("m", key)[0] / expected[:, n] - 1 for n, key in [(1, "effective_index"), (2, "group_index")]
        ]
        print(f"figure: strip at {name}: {result.read('m', 'effective_index')[0]}, errors {errors}")
        assert np.abs(errors).max() < 0.005


def test_a_round_fibre_has_two_equal_modes_of_pure_polarization(undula):
    rod = {"shape": "cylinder", "center": [0, 0, 0], "radius": 0.25, "axis": "x", "material": "core"}
    result = undula.run(section([1, 1], 0.04, [rod], {"core": {"index": 2}}, [0.8], 2, profiles="true"))
    first, second = result.read("m", "effective_index")[0]
    assert first == pytest.approx(second, rel=1e-9)
    assert result.read("m", "polarization")[0] == pytest.approx([1, 0], abs=0.05)
    along_y, along_z = (result.read_complex("m.profiles", name)[0] for name in ("Ey", "Ez"))
    assert np.abs(along_y[0]) == pytest.approx(np.abs(along_z[1]).T, abs=1e-7)
    ey, ez, hy, hz = (result.read_complex("m.profiles", name)[0, 0] for name in ("Ey", "Ez", "Hy", "Hz"))
    assert ((ey * hz).sum() - (ez * hy).sum()) * 0.04**2 / 2 == pytest.approx(1)


def test_a_metal_pipe_has_its_cut_offs_and_a_metal_surface_its_plasmon(undula):
    pipe = section([0.5, 0.25], 0.02, [], {}, [0.8], 1, "pec")
    result = undula.run(pipe, "mesh.spacing=0.025", "mesh.upper=[0.025,0.5,0.25]")
    index = np.sqrt(1 - (0.5 / 0.8) ** 2)
    assert result.results["m"]["effective_index"] == pytest.approx(index, rel=3e-4)
    assert result.results["m"]["group_index"] == pytest.approx(1 / index, rel=3e-4)
    assert "mode 1 does not exist at the wavelength 1.25" in undula.refuse(pipe, "monitor.m.count=2")

    metal = {"core": {"drude": [{"frequency": 2, "damping": 0.05}]}}
    result = undula.run(section([2], 0.004, [box([-1, -3], [1, 0])], metal, [1], 1))
    epsilon = 1 - 4 / (1 + 0.05j)
    found = result.read("m", "effective_index")[0, 0] + 1j * result.read("m", "extinction")[0, 0]
    assert found == pytest.approx(np.sqrt(epsilon / (1 + epsilon)), rel=1e-3)


def test_the_group_index_counts_the_material_s_dispersion(undula):
    core = {"permittivity": 2, "lorentz": [{"frequency": 2, "strength": 1.5}], "permeability": 1.1}
    result = undula.run(slab(core=core), "monitor.m.frequencies=[0.999,1,1.001]")
    below, _, above = result.read("m", "effective_index")
    assert result.read("m", "group_index")[1] == pytest.approx((1.001 * above - 0.999 * below) / 0.002, rel=1e-5)


def test_near_index_picks_the_modes_round_it(undula):
    every = undula.run(slab()).read("m", "effective_index")[1]
    assert undula.run(slab(count=2, near_index=1.4)).read("m", "effective_index")[1] == pytest.approx(every[2:])


def decibels(share):
    return 10 * np.log10(np.max(share))


@pytest.mark.parametrize("mode", [0, 1])
def test_a_straight_guide_carries_all_of_a_mode_one_way(anywhere, mode):
    result = anywhere.run(INPUTS / "guide.toml", f"source.light.mode={mode}")
    forward = result.read("ahead", "forward")
    loss, back = np.abs(forward[:, mode] - 1).max(), decibels(result.read("behind", "backward"))
    print(f"figure: straight slab, mode {mode}, {anywhere.device}: transmission off by {loss}, reflection {back} dB")
    assert loss < 0.005
    assert back < -40
    assert decibels(forward[:, 1 - mode]) < -100
    # The wave number on this mesh and with its step of 0.0253 µm / c, over the 2 µm from the source.
    k = 2 * np.pi / result.read("ahead", "wavelength")
    index, group = (result.read("ahead", name)[:, mode] for name in ("effective_index", "group_index"))
    beta = 2 / 0.025 * np.arcsin((k * index - group * k**3 * 0.0253**2 / 24) * 0.025 / 2)
    assert np.abs(np.angle(result.read_complex("ahead", "forward")[:, mode] * np.exp(-2j * beta))).max() < 0.001


def strip_guide(axis=0, sign=1):
    """A 3D strip with a port at each end, along any axis."""

    def turned(values):
        return np.roll(values, axis)

    def port(place, way):
        ends = {"lower": turned([place, -0.72, -0.6]), "upper": turned([place, 0.72, 0.6])}
        return {"kind": "mode", "direction": "+-"[way < 0] + "xyz"[axis]} | ends

    return maxwell(
        turned([-0.48, -0.72, -0.6]),
        turned([0.48, 0.72, 0.6]),
        0.04,
        1000,
        units="um",
        background="oxide",
        material={"core": {"index": 3.476}, "oxide": {"index": 1.444}},
        object=[box(turned([-1, -0.25, -0.11]), turned([1, 0.25, 0.11]))],
        symmetry={"xyz"[(axis + 1) % 3]: "pec", "xyz"[(axis + 2) % 3]: "pmc"},
        port={"a": port(-0.3 * sign, sign), "b": port(0.3 * sign, -sign)},
        monitor={"s": {"kind": "s_parameters", "wavelengths": [1.47, 1.55, 1.63], "drive": "a"}},
    )


def test_a_straight_strip_transmits_everything_along_any_axis(anywhere, full):
    for axis, sign in [(1, -1), (0, 1), (2, 1)][: 3 if full else 1]:
        power = anywhere.run(strip_guide(axis, sign), "time.decay=1e-9").read("s", "power")
        loss, back = np.abs(power[:, 1] - 1).max(), decibels(power[:, 0])
        print(f"figure: straight strip, {anywhere.device}: transmission off by {loss}, reflection {back} dB")
        assert loss < 0.005
        assert back < -40


def coupling_error(s, table, mode):
    """Against Meep's share of the power on the right that has crossed over. `s` rises in wavelength."""
    rows = np.loadtxt(TABLES / table, delimiter=",")
    through, across = np.abs(s[:, 2]) ** 2, np.abs(s[:, 3]) ** 2
    return np.abs(across / (through + across) - rows[rows[:, 0] == mode, 2]).max()


def test_a_coupler_from_gdsii_is_reciprocal_and_passive_and_couples_as_in_meep(anywhere, full):
    for mode in (1, 0)[: 1 + full]:
        result = anywhere.run(INPUTS / "coupler.toml", f"parameters.mode={mode}", "mesh.spacing=0.025")
        network = skrf.Network(result.folder / "s.s4p")
        s = result.read_complex("s.matrix", "s")
        assert network.port_names == ["in1", "in2", "out1", "out2"]
        assert result.read("s.matrix", "to_port").tolist() == [name.encode() for name in network.port_names]
        assert network.f == pytest.approx(299792458 / np.linspace(1.6e-6, 1.5e-6, 5))
        assert network.s == pytest.approx(s[::-1].conj(), abs=1e-11)
        skew, gain = np.abs(s - s.transpose(0, 2, 1)).max(), np.linalg.svd(s, compute_uv=False)
        error = coupling_error(s[:, :, 0], "coupler.csv", mode)
        print(
            f"figure: coupler, mode {mode}, {anywhere.device}: asymmetry {skew}, singular values {gain.min()} to "
            f"{gain.max()}, coupling {np.abs(s[:, 3, 0]) ** 2}, off Meep's by {error}"
        )
        assert skew < 0.01
        assert 0.9 < gain.min() < gain.max() < 1.005
        assert error < 0.03


def test_the_coupler_in_3d_couples_as_in_meep(anywhere, full):
    if not full:
        pytest.skip("this takes minutes on a CPU; pass --full")
    words = ["mesh.lower=[-4.8,-1.6,-0.7]", "mesh.upper=[4.8,1.6,0.7]", "mesh.cells=[288,96,42]", "symmetry.z=pmc"]
    for name, x, y in [("in1", -4.4, 0), ("in2", -4.4, -1.55), ("out1", 4.4, 0), ("out2", 4.4, -1.55)]:
        words += [f"port.{name}.lower=[{x},{y},-0.7]", f"port.{name}.upper=[{x},{y + 1.55},0.7]"]
    words += ["parameters.mode=0", "material.core.index=3.476", "monitor.s.drive=in1", "time.decay=1e-5"]
    s = anywhere.run(INPUTS / "coupler.toml", *words).read_complex("s", "s")
    error = coupling_error(s, "coupler_3d.csv", 0)
    print(f"figure: coupler in 3D, {anywhere.device}: coupling {np.abs(s[:, 3]) ** 2}, off Meep's by {error}")
    assert error < 0.03


def test_gpu_passes_give_ports_the_same_bits_as_plain_steps(on_gpu):
    """The mesh is large enough that most cells are quiet."""
    sizes = {"large": 1, "radius": 1, "length": 5.6, "width": 4.4, "height": 3.2}
    words = [f"parameters.{name}={value}" for name, value in sizes.items()]
    words += ["time.decay=1e-3", "time.end=300"]
    for planes in ([], ["symmetry.z=pmc"]):
        fast, plain = (
            on_gpu.run(ROOT / "inputs/bench/ring_coupler.toml", *words, *planes, *depth)
            for depth in ([], ["run.pass_depth=1"])
        )
        assert fast.kernels["streaming"] > 0.3
        assert np.array_equal(fast.read_complex("s", "s"), plain.read_complex("s", "s"))
        assert fast.read("s", "power")[:, 1].mean() > 0.5


def line(left, right, units="si", metre=1.0):
    """Two lumped ports 0.1 m apart, at the ends of a parallel-plate line of 376.73 / 5 ohms."""

    def port(x, resistance):
        ends = {"lower": [x * metre, 0, 0], "upper": [x * metre, 0.01 * metre, 0.002 * metre]}
        return {"kind": "lumped", "direction": "+z", "resistance": resistance} | ends

    second = {"si": 1, "natural": 299792458 * metre}.get(units, 1e15)
    hertz = {"si": 1, "natural": 1 / second}.get(units, 1e-12)
    return {
        "solver": "maxwell",
        "units": units,
        "mesh": {"lower": [0, 0, 0], "upper": np.multiply([0.1, 0.01, 0.002], metre), "cells": [100, 3, 2]},
        "time": {"end": 2e-8 * second},
        "boundary": {"all": "pmc", "z": "pec"},
        "port": {"a": port(0, left), "b": port(0.1, right)},
        "monitor": {"s": {"kind": "s_parameters", "frequencies": np.array([0.5e9, 1e9, 2e9]) * hertz}},
    }


@pytest.mark.parametrize(("units", "metre"), [("si", 1), ("natural", 10), ("um", 1e6), ("nm", 1e9)])
def test_lumped_ports_on_a_line_follow_circuit_theory(anywhere, units, metre):
    result = anywhere.run(line(50, 120, units, metre))
    network = skrf.Network(result.folder / "s.s2p")
    frequency = skrf.Frequency.from_f([0.5e9, 1e9, 2e9], unit="Hz")
    medium = skrf.media.DefinedGammaZ0(frequency, z0=376.7303 / 5, gamma=2j * np.pi * frequency.f / 299792458)
    expected = medium.line(0.1, "m")
    expected.renormalize([50, 120])
    assert network.z0[0] == pytest.approx([50, 120])
    assert network.f == pytest.approx(frequency.f / (299792458 * metre if units == "natural" else 1))
    assert np.abs(network.s - expected.s).max() < 1e-3
    with h5py.File(result.folder / "case_0000/s.h5") as file:
        impedance = file["resistance"][:] + 1j * file["reactance"][:]
    assert impedance == pytest.approx(50 * (1 + expected.s[:, 0, 0]) / (1 - expected.s[:, 0, 0]), rel=2e-3)


def test_a_lumped_port_feeds_a_mode_port_without_loss_or_bias(anywhere):
    case = line(50, 50)
    case["boundary"]["x_upper"] = "pml"
    case["port"]["b"] = {"kind": "mode", "lower": [0.08, 0, 0], "upper": [0.08, 0.01, 0.002], "direction": "-x"}
    s = anywhere.run(case).read_complex("s.matrix", "s")
    mismatch = (376.7303 / 5 - 50) / (376.7303 / 5 + 50)
    assert s[:, 0, 0] == pytest.approx([mismatch] * 3, abs=1e-3)
    assert s[:, 0, 1] == pytest.approx(s[:, 1, 0], abs=1e-3)
    assert np.abs(s[:, 1, 0]) ** 2 == pytest.approx([1 - mismatch**2] * 3, abs=1e-3)


def test_a_microstrip_mode_is_guided_although_its_substrate_crosses_the_window(undula):
    objects = [box([-1, -9, -3], [1, 9, -2]), box([-1, -1, -2], [1, 1, -2], "pec")]
    case = section([8, 3], 0.125, objects, {"core": {"permittivity": 4.4}}, [0.002], 1)
    index = undula.run(case, "boundary.z_lower=pec").results["m"]["effective_index"]
    # Hammerstad's formula, for a strip twice as wide as it is high.
    assert index**2 == pytest.approx(2.7 + 1.7 / np.sqrt(7), rel=0.03)


def test_a_microstrip_between_mode_ports_is_matched_over_two_decades(anywhere, full):
    def port(x, way):
        return {"kind": "mode", "lower": [x, -0.012, 0], "upper": [x, 0.012, 0.01], "direction": way}

    case = {
        "solver": "maxwell",
        "units": "si",
        "mesh": {"lower": [0, -0.012, 0], "upper": [0.02, 0.012, 0.01], "cells_per_wavelength": 20},
        "time": {"end": 1e-8, "decay": 1e-7},
        "boundary": {"z_lower": "pec"},
        "symmetry": {"y": "pmc"},
        "material": {"core": {"permittivity": 4.4}},
        "object": [box([-1, -1, 0], [1, 1, 0.0016]), box([-1, -0.0015, 0.0016], [1, 0.0015, 0.0016], "pec")],
        "port": {"a": port(0.004, "+x"), "b": port(0.016, "-x")},
        "monitor": {"s": {"kind": "s_parameters", "frequencies": [1e8, 1e9, 5e9, 1e10], "drive": "a"}},
    }
    power = anywhere.run(case, f"mesh.cells_per_wavelength={20 if full else 12}").read("s", "power")
    loss, back = np.abs(power[:, 1] - 1).max(), decibels(power[:, 0])
    print(f"figure: microstrip, {anywhere.device}: transmission off by {loss}, reflection {back} dB")
    assert loss < 0.015
    assert back < -35


def test_a_long_run_of_a_mode_has_the_same_bits_on_ranks_cut_along_x(anywhere):
    words = ["monitor.f={kind='snapshot', fields=['Ez']}", "time.end=100"]
    alone, shared = (anywhere.run(INPUTS / "guide.toml", *words, f"run.split=[{n},1]", ranks=n) for n in (1, 3))
    assert np.abs(alone.read("f", "Ez")).max() > 0.1
    assert np.array_equal(alone.read("f", "Ez"), shared.read("f", "Ez"))


def test_a_half_wave_antenna_radiates_what_its_port_accepts(anywhere):
    result = anywhere.run(INPUTS / "antenna.toml")
    network = skrf.Network(result.folder / "match.s1p")
    reactance = result.read("match", "reactance")
    resonance = np.interp(0, reactance, network.f)
    resistance = np.interp(resonance, network.f, result.read("match", "resistance"))
    accepted = 1 - np.abs(network.s[40, 0, 0]) ** 2
    print(f"figure: antenna: {resonance} Hz, {resistance} ohms, {result.results['pattern']}")
    assert 0.44 < 0.14 * resonance / 299792458 < 0.49
    assert resistance == pytest.approx(72, abs=4)
    assert result.read("pattern", "radiated_power") == pytest.approx([accepted], rel=0.01)
    assert result.results["pattern"]["peak_directivity"] == pytest.approx(1.64, rel=0.01)
    assert result.read("pattern", "realized_gain").max() == pytest.approx(1.64 * accepted, rel=0.02)


@pytest.mark.parametrize(
    ("name", "words", "cause"),
    [
        ("guide", ["source.light.mode=5"], "mode 5 does not exist at the wavelength"),
        ("guide", ["monitor.ahead.count=9"], "mode 8 does not exist"),
        ("guide", ["material.core.index=1.2", "monitor.ahead.count=1"], "the window guides 0 modes"),
        ("guide", ["source.light.direction=+y"], 'direction must be "+x" or "-x"'),
        ("guide", ["source.light.upper=[0,1]"], "equal along just one axis"),
        ("guide", ["source.light.lower=[-1.5,-1]", "source.light.upper=[-1.5,1]"], "a cell inside the mesh"),
        ("guide", ["source.light.signal=1"], "a signal that oscillates"),
        ("coupler", ["monitor.s.drive=in1", "port.out2.mode=7"], "port.out2: mode 7 does not exist"),
        ("coupler", ["monitor.s.drive=out3"], "none of its ports"),
        ("coupler", ["monitor.s.ports=['in1','in1']"], "twice"),
        ("coupler", ["monitor.s.ports=['in']"], "unknown port"),
        ("antenna", ["port.feed.upper=[0,0,0.02]"], "a conductor shorts it"),
        ("antenna", ["port.feed.direction=x"], "less than a cell long"),
        ("antenna", ["port.feed.resistance=0"], "more than 0"),
    ],
)
def test_bad_ports_and_modes_are_refused(undula, name, words, cause):
    assert cause in undula.refuse(INPUTS / f"{name}.toml", *words)


def test_s_parameters_refuse_other_sources_and_vast_windows(undula):
    case = line(50, 50) | {"source": {"stray": dipole([0.05, 0, 0.001], "z", pulse(1e9, 2e9))}}
    assert "there is source.stray too" in undula.refuse(case)
    assert "the mode solver takes 250000" in undula.refuse(section([1, 1], 0.002, [], {}, [1], 1, "pec"))


def test_a_port_that_faces_out_of_the_mesh_gets_a_warning(undula):
    result = undula.call("check", ROOT / "inputs/maxwell/coupler.toml", "port.out1.direction=+x")
    assert "port.out1.direction: it points at the side of the mesh" in result.err


def test_a_mode_index_converges_with_no_run_in_time(undula):
    case = maxwell(
        [0, -3],
        [1, 3],
        0.1,
        0,
        material={"core": {"index": 2}},
        object=[{"shape": "box", "lower": [-1, -0.3], "upper": [2, 0.3], "material": "core"}],
        monitor={"m": {"kind": "modes", "lower": [0.5, -3], "upper": [0.5, 3], "wavelengths": [1.5]}},
    )
    undula.run(case, "--levels", 3, "--result", "m.effective_index", "--expect-order", 2, command="converge")
