"""The Maxwell solver's materials, shapes, sources, monitors and units against closed forms."""

import numpy as np
import pytest

from exact import airy
from harness import ROOT, dipole, maxwell, probe, pulse, relative_error, snapshot

INPUTS = ROOT / "inputs/maxwell"
DOUBLE = {"precision": "double"}


def plane_wave(signal, **where):
    return {"kind": "plane_wave", "direction": "+x", "polarization": "z", "signal": signal} | where


def coated(material, resolution, substrate=1, unit=1, frequency=1, **tables):
    """A film of thickness 0.313 from x = 0.017, in 1D, with lengths and frequencies times `unit` and `frequency`."""
    spectrum = {"kind": "diffraction", "frequencies": {"from": 0.4 * frequency, "to": 0.8 * frequency, "count": 9}}
    case = maxwell(
        [-1.5 * unit],
        [1.5 * unit],
        unit / resolution,
        0,
        run=DOUBLE,
        boundary={"all": {"kind": "pml", "cells": 30}},
        material={"film": material, "substrate": {"permittivity": substrate}},
        object=[
            {"shape": "box", "lower": [0.017 * unit], "upper": [0.33 * unit], "material": "film"},
            {"shape": "box", "lower": [0.33 * unit], "upper": [1.5 * unit], "material": "substrate"},
        ],
        source={"light": plane_wave(pulse(0.4 * frequency, 0.8 * frequency), position=-0.903 * unit)},
        monitor={"r": spectrum | {"position": -1.207 * unit}, "t": spectrum | {"position": 1.011 * unit}},
    )
    return case | {"time": {"end": 300, "decay": 1e-13}} | tables


F = np.linspace(0.4, 0.8, 9)


def amplitudes(result):
    return np.array([result.read_complex(name, "amplitude")[:, 0] for name in "rt"])


def exact_amplitudes(epsilon, substrate=1):
    r, t = airy(F, epsilon, 0.313, substrate=substrate)
    return np.array(
        [r * np.exp(2j * np.pi * F * (0.92 + 1.224)), t * np.exp(2j * np.pi * F * (0.92 + 0.681 * substrate**0.5))]
    )


def test_a_slab_on_a_substrate_converges_to_the_airy_amplitude_and_phase(anywhere):
    resolutions = [50, 100, 200, 400]
    exact = exact_amplitudes(6, 2.25)
    found = [amplitudes(anywhere.run(coated({"permittivity": 6}, n, 2.25))) for n in resolutions]
    sizes = [np.abs(np.abs(each) - np.abs(exact)).max() for each in found]
    phases = [np.abs(np.angle(each / exact)).max() for each in found]
    orders = [-np.polyfit(np.log(resolutions), np.log(errors), 1)[0] for errors in (sizes, phases)]
    print(f"figure: slab on a substrate, {anywhere.device}: {sizes[-1]:.1e}, {phases[-1]:.1e} rad, orders {orders}")
    assert orders == pytest.approx([2, 2], abs=0.2)


@pytest.mark.parametrize(
    ("material", "epsilon"),
    [
        ({"permittivity": 2, "conductivity": 3}, 2 + 3j / (2 * np.pi * F)),
        ({"debye": [{"strength": 3, "time": 0.2}]}, 1 + 3 / (1 - 0.4j * np.pi * F)),
        (
            {"lorentz": [{"frequency": 1, "damping": 0.3}, {"frequency": 2, "damping": 0.1, "strength": 0.5}]},
            1 + 1 / (1 - F**2 - 0.3j * F) + 2 / (4 - F**2 - 0.1j * F),
        ),
        ({"permittivity": [9, 7, 3]}, 3),
        ({"permittivity": "3 + 0 * x"}, 3),
    ],
    ids=["conductivity", "debye", "two poles", "diagonal", "formula"],
)
def test_each_kind_of_material_gives_its_permittivity(anywhere, material, epsilon):
    assert np.abs(amplitudes(anywhere.run(coated(material, 200))) - exact_amplitudes(epsilon)).max() < 1e-3


def test_a_matched_magnetic_film_only_delays_and_a_conductor_only_reflects(undula):
    r, t = amplitudes(undula.run(coated({"permittivity": 2, "permeability": 2}, 200)))
    assert np.abs(r).max() < 1e-3
    assert t == pytest.approx(np.exp(2j * np.pi * F * (1.914 + 0.313)), abs=1e-3)
    r, t = amplitudes(undula.run(coated({}, 200), "object.1.material=pec", "object.1.lower=[0.02]"))
    assert r == pytest.approx(-np.exp(2j * np.pi * F * (0.923 + 1.227)), abs=1e-3)
    assert not t.any()


def test_permittivity_from_a_file_is_that_of_its_formula(undula):
    np.save(undula.directory / "ramp.npy", 3 + np.linspace(-1.5, 1.5, 7))
    table = {"file": "ramp.npy", "spacing": 0.5}
    found = [amplitudes(undula.run(coated({"permittivity": each}, 50))) for each in (table, "3 + x")]
    assert found[0] == pytest.approx(found[1], abs=1e-12)


@pytest.mark.parametrize(("units", "metres"), [("um", 1e-6), ("nm", 1e-9), ("si", 1)])
def test_every_unit_system_gives_the_same_spectrum(undula, units, metres):
    unit = 2e-6 / metres
    period = 2e-6 / 299792458 * (1 if units == "si" else 1e15)
    frequency = (1 if units == "si" else 1e3) / period

    def material(conductivity, frequency, time):
        return {
            "conductivity": conductivity,
            "drude": [{"frequency": 0.5 * frequency, "damping": 0.2 * frequency}],
            "debye": [{"strength": 1, "time": 0.1 * time}],
        }

    case = coated(
        material(0.7 / (376.730313412 * 2e-6), frequency, period), 40, unit=unit, frequency=frequency, units=units
    )
    result = undula.run(case, f"time.end={300 * period}")
    assert amplitudes(result) == pytest.approx(amplitudes(undula.run(coated(material(0.7, 1, 1), 40))), abs=1e-6)
    assert result.read("r", "wavelength") == pytest.approx(unit / F)


def test_a_gratings_efficiencies_sum_to_one(anywhere, full):
    for words in ([], ["boundary.y={kind='bloch', k=0.05}", "source.light.polarization=z"]):
        result = anywhere.run(INPUTS / "grating.toml", *words, ranks=2 if full else 1)
        transmitted = result.read("transmitted", "efficiency")
        lost = np.abs(result.read("reflected", "efficiency").sum(axis=1) + transmitted.sum(axis=1) - 1).max()
        print(f"figure: grating {words}, {anywhere.device}: {lost:.1e}")
        assert lost <= 1e-3
        assert list(result.read("transmitted", "order_y")) == [-2, -1, 0, 1, 2]
        assert transmitted.min() > 1e-4


def test_a_closed_cavity_with_a_smoothed_sphere_keeps_its_energy(anywhere, full):
    case = maxwell(
        [-0.5, -0.45, -0.4],
        [0.5, 0.45, 0.4],
        0.05,
        0,
        run=DOUBLE,
        boundary={"all": "pec"},
        material={"silicon": {"permittivity": 12}},
        object=[{"shape": "sphere", "center": [0.03, -0.02, 0.01], "radius": 0.26, "material": "silicon"}],
        source={"kick": dipole([0.4, 0.33, -0.27], [1, 2, 3], pulse(0.2, 6))},
    )
    step = anywhere.run(case).summary["step"]
    steps = 200_000 if full else 8_000
    result = anywhere.run(case, f"time.end={steps * step}", f"time.step={step}", env={"OMP_NUM_THREADS": "1"})
    energy = result.read("diagnostics", "energy")[1:]
    print(f"figure: energy over {result.summary['steps']} steps, {anywhere.device}: {np.ptp(energy) / energy[0]:.1e}")
    assert result.summary["steps"] == steps
    assert np.ptp(energy) < 1e-17 * steps * energy[0]


def test_a_standing_wave_between_both_kinds_of_wall_converges(anywhere):
    omega = "pi * sqrt(0.25 + 1 + 4)"
    shape = "sin(pi * x / 2) * sin(pi * y) * cos(2 * pi * z)"
    fields = {
        "Ez": f"{shape} * cos({omega} * t + 1)",
        "Ey": f"-2 * sin(pi * x / 2) * cos(pi * y) * sin(2 * pi * z) * cos({omega} * t + 1)",
        "Hx": f"-5 * pi / ({omega}) * sin(pi * x / 2) * cos(pi * y) * cos(2 * pi * z) * sin({omega} * t + 1)",
        "Hy": f"pi / 2 / ({omega}) * cos(pi * x / 2) * sin(pi * y) * cos(2 * pi * z) * sin({omega} * t + 1)",
        "Hz": f"pi / ({omega}) * cos(pi * x / 2) * cos(pi * y) * sin(2 * pi * z) * sin({omega} * t + 1)",
    }
    boundary = {"all": "pec", "x_upper": "pmc", "z": "periodic"}
    case = maxwell([0, 0, 0], [1, 1, 1], 0.1, 0.7, run=DOUBLE, boundary=boundary, initial=fields, exact=fields)
    anywhere.run(case, "--levels", 3, "--expect-order", 2, command="converge")
    energy = anywhere.run(
        case | {"monitor": {"energy": {"kind": "energy", "upper": [1, 0.5, 1]}}}, "mesh.spacing=0.025"
    )
    assert energy.read("energy", "energy") == pytest.approx(5 / 32, rel=0.01)


@pytest.mark.parametrize("direction", ["+x", "-y", "+z"])
def test_a_plane_wave_stays_in_its_box_and_is_its_signal(anywhere, direction):
    across = {"x": "y", "y": "z", "z": "x"}[direction[1]]
    wave = plane_wave(
        "exp(-((t - 1) / 0.25)^2)", lower=[-0.3] * 3, upper=[0.3] * 3, direction=direction, polarization=across
    )
    monitors = {"p": probe([[0, 0, 0], [0.42, 0.1, -0.4], [-0.4, -0.4, 0.45]])}
    case = maxwell([-0.5] * 3, [0.5] * 3, 0.025, 2.5, run=DOUBLE, source={"light": wave}, monitor=monitors)
    result = anywhere.run(case, "mesh.zone=[{axis='y', lower=0, upper=0.1, spacing=0.02}]")
    trace = result.read("p", "E" + across)
    assert trace[:, 0] == pytest.approx(np.exp(-(((result.read("p", "time") - 1.3) / 0.25) ** 2)), abs=0.02)
    assert max(np.abs(result.read("p", name)[:, 1:]).max() for name in ("Ex", "Ey", "Ez", "Hx", "Hy", "Hz")) < 1e-13


@pytest.mark.parametrize("kind", ["electric", "magnetic"])
def test_a_dipole_radiates_larmors_power(anywhere, kind):
    frequencies = np.array([0.5, 0.75, 1])
    box = {"kind": "flux", "lower": [-0.3] * 3, "upper": [0.3, 0.35, 0.4], "frequencies": frequencies}
    source = dipole([0.013, -0.02, 0.031], [1, 2, 2], pulse(0.5, 1), type=kind)
    result = anywhere.run(maxwell([-0.5] * 3, [0.5] * 3, 0.025, 20, source={"s": source}, monitor={"power": box}))
    assert result.read("power", "flux") == pytest.approx(9 * (2 * np.pi * frequencies) ** 2 / (12 * np.pi), rel=0.01)


def test_a_sheet_launches_half_its_current_each_way_with_its_profile(undula):
    """Between metal walls, the profile sin(πy) is the first mode."""
    sheet = {"kind": "sheet", "lower": [0.013, 0], "upper": [0.013, 1], "polarization": "z", "profile": "sin(pi * y)"}
    field = {"kind": "frequency_field", "fields": ["Ez"], "lower": [0.5, 0], "upper": [0.5, 1], "wavelengths": 0.8}
    tables = {"boundary": {"y": "pec"}, "source": {"s": sheet | {"signal": pulse(1, 1.5)}}, "monitor": {"f": field}}
    result = undula.run(maxwell([-1, 0], [1, 1], 0.0125, 30, **tables), ranks=3)
    k = np.pi * np.sqrt(2.5**2 - 1)
    exact = -2.5 * np.pi / (2 * k) * np.exp(1j * k * 0.487) * np.sin(np.pi * result.read("f", "y"))
    assert relative_error(result.read_complex("f", "Ez")[0, :, 0], exact) < 5e-3


@pytest.mark.parametrize("polarization", ["z", "y"])
def test_a_gaussian_beam_reaches_its_focus_and_goes_one_way(undula, polarization):
    along = np.array([np.cos(0.2), np.sin(0.2)])
    beam = {"kind": "gaussian_beam", "direction": along, "position": -5, "focus": [3, 0.5], "waist": 1.5}
    fields = {"kind": "frequency_field", "fields": ["Ez", "Hz"], "lower": [3, -6], "upper": [3, 6], "frequencies": 1}
    planes = {
        name: {"kind": "flux", "lower": [x, -6], "upper": [x, 6], "frequencies": 1}
        for name, x in [("back", -5.5), ("on", 0)]
    }
    source = {"beam": beam | {"polarization": polarization, "signal": pulse(0.8, 1.2)}}
    result = undula.run(maxwell([-6, -6], [4, 6], 0.04, 40, source=source, monitor={"f": fields} | planes))
    name, axis = ("Ez", "y") if polarization == "z" else ("Hz", "y_half")
    size = 1 if polarization == "z" else along[0]
    exact = size * np.exp(-(((result.read("f", axis) - 0.5) * along[0] / 1.5) ** 2))
    assert np.abs(np.abs(result.read_complex("f", name)[0, :, 0]) - exact).max() < 0.03
    assert result.read("on", "flux") == pytest.approx(1, rel=2e-3)
    assert abs(result.read("back", "flux")) < 1e-4


SHAPES = {
    "sphere": ({"center": [0.01, 0, 0], "radius": 0.4}, 4 / 3 * np.pi * 0.4**3),
    "ellipsoid": ({"center": [0, 0, 0], "radii": [0.6, 0.3, 0.4], "rotation": [10, 20, 30]}, 4 / 3 * np.pi * 0.072),
    "box": ({"lower": [-0.4, -0.3, -0.2], "upper": [0.4, 0.3, 0.2], "rotation": [40, 20, 30]}, 0.192),
    "cylinder": ({"center": [0, 0, 0], "radius": 0.3, "height": 0.7, "axis": [1, 1, 0.5]}, np.pi * 0.063),
    "ring": (
        {"center": [0, 0, 0], "radius": 0.6, "inner_radius": 0.3, "height": 0.33, "axis": "x"},
        np.pi * 0.27 * 0.33,
    ),
    "polygon": (
        {"vertices": [[0, 0], [-0.4, 0.5], [0.6, 0], [-0.4, -0.5]], "height": 0.51, "rotation": 25},
        0.3 * 0.51,
    ),
}


def filled_volume(undula, shape, boundary="periodic"):
    """At so low a contrast, every kind of mean is the arithmetic one."""
    tables = {"material": {"m": {"permittivity": 1.0001}}, "object": [shape | {"material": "m"}]}
    case = maxwell(
        [-0.8] * 3, [0.8] * 3, 0.04, 0, run=DOUBLE, boundary={"all": boundary}, monitor={"s": snapshot()}, **tables
    )
    share = (undula.run(case).read("s", "permittivity")[0] - 1) / 1e-4
    return share.sum() * 0.04**3, share


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_fills_its_volume(undula, shape):
    keys, volume = SHAPES[shape]
    assert filled_volume(undula, {"shape": shape} | keys)[0] == pytest.approx(volume, rel=3e-3)


def test_objects_turn_anticlockwise_repeat_and_wrap(undula):
    bar = {"shape": "box", "lower": [-0.6, -0.1, -1], "upper": [0.6, 0.1, 1], "rotation": 45}
    share = filled_volume(undula, bar)[1]
    assert (share[0, 28, 28], share[0, 12, 28]) == pytest.approx((1, 0), abs=1e-6)
    lattice = {"count": [3, 2], "vectors": [[0.4, 0, 0], [0.2, 0.5, 0]]}
    balls = {"shape": "sphere", "center": [-0.8, -0.8, 0.75], "radius": 0.17, "repeat": lattice}
    assert filled_volume(undula, balls)[0] == pytest.approx(8 * np.pi * 0.17**3, rel=2e-3)


def test_without_smoothing_a_cell_has_one_material(undula):
    words = ["scheme.smoothing=false", "time.end=0", "monitor.s.kind=snapshot", "object.rod.radius=0.31"]
    assert set(np.unique(undula.run(INPUTS / "mie_cylinder.toml", *words).read("s", "permittivity"))) == {1, 4}


def test_fields_past_a_bloch_side_carry_its_phase(undula):
    """A source and a probe astride the side, against the same moved to the middle of the cell."""
    traces = []
    for x in (0.01, 0.51):
        tables = {
            "source": {"s": dipole([x], [1, 1, 1], pulse(1, 2), type="magnetic")},
            "monitor": {"p": probe([[x + 0.003]])},
        }
        case = maxwell([0], [1], 0.05, 9, run=DOUBLE, boundary={"x": {"kind": "bloch", "k": 0.3}}, **tables)
        traces.append(undula.run(case).read("p", "Hy"))
    assert relative_error(*traces) < 1e-12


def test_xarray_and_vtk_read_the_results(undula):
    xarray, vtk = pytest.importorskip("xarray"), pytest.importorskip("vtk")
    monitors = {
        "field": {"kind": "frequency_field", "frequencies": [0.9, 1]},
        "movie": snapshot(fields=["Ex", "Hx"]),
        "modes": {"kind": "resonances", "position": [0.3, 0.2, 0.2], "band": [0.7, 1.1]},
    }
    tables = {
        "boundary": {"all": "pec"},
        "source": {"s": dipole([0.6, 0.5, 0.4], "z", pulse(0.7, 1.1))},
        "monitor": monitors,
    }
    result = undula.run(maxwell([0, 0, 0], [1, 0.8, 0.6], 0.1, 60, **tables), ranks=2)
    for engine in ("netcdf4", "h5netcdf"):
        with xarray.open_dataset(result.folder / "field.h5", engine=engine) as field:
            assert field.Hy_im.dims == ("frequency", "z_half", "y", "x_half")
        with xarray.open_dataset(result.folder / "modes.h5", engine=engine) as modes:
            assert modes.frequency.dims == ("mode",)
            assert result.summary["results"]["modes"]["frequency"] == modes.frequency[modes.amplitude.argmax("mode")]
    reader = vtk.vtkXdmfReader()
    reader.SetFileName(str(result.folder / "movie.yz_half.xdmf"))
    reader.Update()
    assert reader.GetOutputDataObject(0).GetBounds() == pytest.approx((0, 1, 0.05, 0.75, 0.05, 0.55))
    with xarray.open_dataset(undula.run(INPUTS / "grating.toml").folder / "reflected.h5", engine="netcdf4") as orders:
        assert orders.efficiency.sel(order=-1).dims == ("frequency",)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["object.rod.material=glas"], 'object.rod.material: unknown material "glas"; did you mean "glass"?'),
        (["background=air"], 'unknown material "air"'),
        (["object.bar.radius=1"], 'no object has the name or number "bar"'),
        (["material.glass.permittivity=-2"], "expected a positive, finite permittivity"),
        (["material.glass.permittivity=1+2*x"], "expected a positive, finite permittivity"),
        (["material.glass.drude=[{frequency=1, damping=-0.1}]"], "drude.1.damping: expected at least 0"),
        (["material.glass.lorentz=[{frequency=30}]", "time.courant=0.5"], "the poles of material.glass"),
        (["monitor.scattered.upper=[1.1, 0.85]"], "inside an absorbing layer (PML)"),
        (["object.rod.radius=0.71"], "an object crosses the wave's box at x = -0.7"),
        (["object.rod.center=[0.3, 0.69]", "object.rod.radius=0.05"], "an object crosses the wave's box at y = 0.7"),
        (["source.light.polarization=x"], "at right angles"),
        (["source.light.direction=+z", "source.light.polarization=x"], "the mesh has no z axis"),
        (["boundary.x_lower={kind='bloch', k=1}", "boundary.x_upper=periodic"], "the ends of x differ"),
        (["monitor.d={kind='diffraction', position=0.9, frequencies=0.5}"], "periodic or Bloch sides"),
        (
            ["monitor.m={kind='resonances', position=[0, 0], band=[0.2, 0.8]}", "time.end=10"],
            "time.end must be at least",
        ),
        (["mesh.nodes.x=[-1, 0.5, 0, 1]"], "the nodes of x must rise from -1 to 1"),
        (["mesh.cells=900000"], "too many for memory"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fault_is_named(undula, overrides, message):
    assert message in undula.refuse(INPUTS / "mie_cylinder.toml", *overrides)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("monitor.scattered.frequencies=[0.5, 0.9]", "0.9 (wavelength 1.11111) is outside the band of source.light"),
        ("mesh.spacing=0.1", "6.25 cells a wavelength in glass"),
        ("time.end=12", "the fields have not decayed"),
        ("time.end=1e-13", "the fields are zero, since the run ends before its sources"),
        ("source={}", "the fields are zero: there is no source"),
        ("monitor.scattered.lower=[-0.7, -0.85]", "mixes the total field with the scattered one"),
        ("monitor.scattered.lower=[-0.85, 0.3]", "mixes the total field with the scattered one"),
        ("monitor.scattered.lower=[0.85, -0.85]", None),
        ("monitor.scattered={kind='flux', lower=[-0.65, -0.65], upper=[0.65, 0.65], frequencies=[0.5]}", None),
    ],
)
def test_a_doubt_gets_a_warning(undula, override, message):
    result = undula.run(INPUTS / "mie_cylinder.toml", override)
    assert [message in warning for warning in result.summary["warnings"]] == [True] * (message is not None)
    assert (message or "") in result.err


@pytest.mark.parametrize(("near", "far"), [(0.705, 0.85), (0.695, 0.6)])
def test_a_flux_box_within_a_cell_of_the_wave_s_box_keeps_to_its_side(undula, near, far):
    """The rod is lossy, so that the inner boxes have something to measure."""
    case = [INPUTS / "mie_cylinder.toml", "material.glass.conductivity=1", "time.decay=1e-7"]
    found, clear = (
        undula.run(*case, f"monitor.scattered.lower=[{-half}, {-half}]", f"monitor.scattered.upper=[{half}, {half}]")
        for half in (near, far)
    )
    assert found.read("scattered", "flux") == pytest.approx(clear.read("scattered", "flux"), rel=1e-3)
    assert not found.summary["warnings"]


def test_a_fast_pole_shortens_the_default_step_and_stays_stable(undula):
    result = undula.run(coated({"drude": [{"frequency": 40, "damping": 0.5}]}, 40))
    assert result.summary["step"] < 0.4 / 40
    exact = np.abs(exact_amplitudes(1 - 40**2 / (F**2 + 0.5j * F))[0]) ** 2
    assert result.read("r", "efficiency").ravel() == pytest.approx(exact, abs=0.005)


def test_second_order_holds_against_finer_levels(undula):
    case = maxwell([-1, -1], [1, 1], 0.05, 0.6, run=DOUBLE, initial={"Ez": "exp(-20 * (x^2 + y^2))"})
    table = undula.run(case, "--levels", 3, command="converge").folder / "convergence.csv"
    assert float(table.read_text().split(",")[-1]) == pytest.approx(2, abs=0.1)
