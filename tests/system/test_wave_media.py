"""The wave solver in one and three dimensions, with density and loss, and with transducers, against exact answers."""

import numpy as np
import pytest
from test_resuming import AT_ONCE, Job, assert_same

from harness import observed_orders, point, probe, relative_error, ricker, snapshot, wave


def box(lower, upper, spacing):
    return {"lower": lower, "upper": upper, "spacing": spacing}


def wavelet(t, frequency):
    a = (np.pi * (frequency * t - 1.5)) ** 2
    return (1 - 2 * a) * np.exp(-a)


def layers(cells):
    return {"all": {"kind": "pml", "cells": cells}}


def test_a_point_source_off_the_grid_gives_the_retarded_wave_at_second_order_in_time(anywhere):
    """14 points a wavelength at the peak frequency."""
    source, receivers = np.array([0.13, 0.07, -0.11]), np.array([[9.3, 3.4, 2.2], [-2.6, 7.5, 8.1], [3.3, -1.8, 2.4]])
    case = wave(
        mesh=box([-6, -6, -6], [13, 11, 12], 1),
        time={"end": 56},
        run={"precision": "double"},
        scheme={"order": 8, "dispersion_transform": False},
        boundary=layers(10),
        source={"s": point(source, ricker(0.07))},
        monitor={"p": probe(receivers, every=0.4)},
    )
    runs = [anywhere.run(case, f"time.step={step}") for step in (0.4, 0.2, 0.1)]
    r = np.linalg.norm(receivers - source, axis=1)
    exact = wavelet(runs[0].read("p", "time")[:, None] - r, 0.07) / (4 * np.pi * r)
    traces = [run.read("p") for run in runs]
    error = relative_error(traces[-1], exact, axis=0).max()
    (order,) = observed_orders([1, 2], [relative_error(traces[n], traces[n + 1]) for n in (0, 1)])
    print(f"figure: 3D point source {error:.2e}, order {order:.2f}")
    assert error <= 5e-3
    assert order == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(("density", "speed"), [(2.5, 1), (1.8, 1.7), (1e-3, 0.25)])
@pytest.mark.parametrize("dimension", [1, 3])
def test_a_step_in_impedance_reflects_as_the_formula_says(anywhere, dimension, density, speed):
    along = "xyz"[dimension - 1]
    across = [0] * (dimension - 1)
    case = wave(
        mesh=box([*across, -150], [*np.add(across, 2), 60], 1),
        time={"end": 170},
        scheme={"order": 8},
        boundary={"all": "periodic", along: "pml"},
        medium={"speed": f"where({along} > 0.5, {speed}, 1)", "density": f"where({along} > 0.5, {density}, 1)"},
        initial={"u": f"exp(-(({along} + 80) / 20)^2)", "u_t": f"({along} + 80) / 200 * exp(-(({along} + 80) / 20)^2)"},
        monitor={"p": probe([[*across, -60]])},
    )
    result = anywhere.run(case)
    echo = result.read("p")[result.read("p", "time") > 90, 0]
    found, exact = echo[np.abs(echo).argmax()], (density * speed - 1) / (density * speed + 1)
    print(f"figure: reflection {found:.5f} of {exact:.5f}")
    assert found == pytest.approx(exact, rel=0.01)


def test_a_smooth_density_converges_and_rough_ones_stay_stable(undula):
    """u = exp(x / 2) sin(πx) cos(ωt) solves it for ρ = exp(x), with ω² = π² + 1/4."""
    mode = "exp(x / 2) * sin(pi * x) * cos(sqrt(pi^2 + 0.25) * t)"
    case = wave(
        mesh={"lower": [0], "upper": [1], "cells": 20},
        run={"precision": "double"},
        medium={"speed": 1, "density": "exp(x)"},
        boundary={"all": "dirichlet"},
        initial={"u": mode},
        exact={"u": mode},
    )
    undula.run(case, "--expect-order", 2, command="converge")
    np.save(undula.directory / "rough.npy", 10.0 ** np.random.default_rng(8).choice([0, 4], (33, 33)))
    rough = {"speed": 1, "density": {"file": "rough.npy"}}
    case = wave(medium=rough, boundary={"all": "neumann"}, initial={"u": "sin(9 * x * y)"}, time={"end": 100})
    energy = undula.run(case, "scheme.order=8", "run.precision=double").read("diagnostics", "energy")
    assert np.ptp(energy) < 1e-10 * energy[0]


@pytest.mark.parametrize(
    ("loss", "nepers"),
    [
        ({"quality": 30}, lambda f: np.pi * f / (30 * 2)),
        ({"quality": 100}, lambda f: np.pi * f / (100 * 2)),
        ({"attenuation": 0.5, "exponent": 1.5, "frequency": 1}, lambda f: 0.5 * np.log(10) / 20 * f**1.5),
        ({"attenuation": 0.2, "exponent": 2, "frequency": 1}, lambda f: 0.2 * np.log(10) / 20 * f**2),
    ],
    ids=["Q30", "Q100", "power 1.5", "power 2"],
)
def test_the_decay_follows_its_law_across_the_band(anywhere, loss, nepers):
    f = np.geomspace(0.2, 2.5, 13)
    case = wave(
        mesh=box([-30], [50], 0.04),
        time={"end": 28, "courant": 0.3},
        scheme={"order": 8},
        medium={"speed": 2, "frequency": 1} | loss,
        source={"s": point([0], ricker(1))},
        monitor={"f": {"kind": "frequency_field", "frequencies": [*f, 1], "lower": [2], "upper": [22]}},
    )
    field = anywhere.run(case).read_complex("f", "u")
    off = np.log(np.abs(field[:-1, 0] / field[:-1, -1])) / 20 / nepers(f) - 1
    print(f"figure: decay off by {np.abs(off).max():.3f}")
    assert np.abs(off).max() < 0.05
    assert np.unwrap(np.angle(field[-1]))[[0, -1]] @ [-1, 1] == pytest.approx(20 * np.pi, rel=3e-4)
    assert np.abs(field[-1, 0]) == pytest.approx(np.exp(-2 * nepers(1)) / (2 * np.pi), rel=0.01)


def test_a_lossy_medium_leaves_a_constant_field_alone(undula):
    medium = {"speed": 1, "quality": "10 + 50 * x", "band": [1, 8]}
    case = wave(medium=medium, boundary={"all": "neumann"}, initial={"u": 1}, exact={"u": 1}, time={"end": 200})
    assert undula.run(case).summary["errors"]["u"]["max"] < 1e-6


STEADY = {"kind": "continuous", "frequency": 1 / 6, "amplitude": 3}


def on_axis(runner, source, reach):
    """The steady field from 3 to 30 along z, over the amplitude, at 6 points a wavelength."""
    line = {"lower": [0, 0, 3], "upper": [0, 0, 30], "start": 66}
    case = wave(
        mesh=box([-reach, -reach, -4], [reach, reach, 32], 1),
        time={"end": 80, "step": 0.125},
        scheme={"order": 8},
        boundary=layers(8),
        source={"s": source | {"signal": STEADY}},
        monitor={"f": {"kind": "frequency_field", "frequencies": 1 / 6} | line, "e": {"kind": "envelope"} | line},
    )
    result = runner.run(case)
    field = result.read_complex("f", "u").ravel().astype(complex)
    assert result.read("e", "peak").ravel() == pytest.approx(np.abs(field), abs=0.02 * np.abs(field).max())
    assert result.read("e", "rms").ravel() == pytest.approx(np.abs(field) / 2**0.5, abs=0.04 * np.abs(field).max())
    return np.arange(3.0, 31), field / 3j


def test_a_disc_has_the_field_of_a_piston(anywhere):
    z, field = on_axis(anywhere, {"kind": "disc", "center": [0, 0, 0], "radius": 9.3}, 13)
    exact = np.exp(1j * np.pi / 3 * z) - np.exp(1j * np.pi / 3 * np.hypot(z, 9.3))
    error = np.abs(np.abs(field) - np.abs(exact)).max() / np.abs(exact).max()
    print(f"figure: piston {error:.4f}, with phase {np.abs(field - exact).max() / 2:.4f}")
    assert error < 0.03
    assert np.abs(field - exact).max() < 0.1


def test_a_bowl_has_the_gain_of_oneil_at_its_focus(anywhere):
    z, field = on_axis(anywhere, {"kind": "bowl", "center": [0, 0, 0], "focus": [0, 0, 20], "radius": 11}, 14)
    assert np.abs(field[z == 20]) == pytest.approx(np.pi / 3 * (20 - np.sqrt(20**2 - 11**2)), rel=0.02)


def test_a_line_is_a_plane_source_in_two_dimensions_and_a_burst_has_its_shape(undula):
    burst = {"kind": "burst", "frequency": 0.05, "cycles": 3}
    case = wave(
        mesh=box([0, -10], [6, 40], 1),
        time={"end": 110, "step": 0.1},
        scheme={"order": 8},
        boundary={"x": "periodic"},
        monitor={"p": probe([[1, 30.5]])},
    )
    strip = undula.run(case | {"source": {"s": {"kind": "disc", "center": [3, 0.5], "radius": 3, "signal": burst}}})
    t = np.clip(strip.read("p", "time") - 30, 0, 60)
    exact = np.sin(np.pi * t / 60) ** 2 * np.sin(np.pi * t / 10)
    assert relative_error(strip.read("p")[:, 0], exact) < 5e-3
    line = undula.run(case | {"source": {"s": {"kind": "line", "from": [0, 0.5], "to": [6, 0.5], "signal": burst}}})
    assert relative_error(line.read("p")[:, 0], (np.cumsum(exact) - exact / 2) * 0.05) < 5e-3


def test_an_array_is_its_elements_with_their_delays_and_weights(undula):
    centres, weights, focus = np.array([[8, 3.5], [14.2, 3], [25, 4]]), [1, -0.5, 2], [20, 25]
    flights = np.linalg.norm(centres - focus, axis=1) / 1.5
    case = wave(
        mesh=box([0, 0], [32, 32], 1),
        medium={"speed": 1.5},
        time={"end": 60, "step": 0.25},
        monitor={"p": probe([focus, [5, 20]])},
    )
    delays = flights.max() - flights + [0, 1, 2.2]
    apart = {f"s{n}": point(centres[n], ricker(0.06, delay=25 + delays[n], amplitude=weights[n])) for n in range(3)}
    expected = undula.run(case | {"source": apart}).read("p")
    (undula.directory / "array.csv").write_text("Weight;X (m);Depth (m);Delay\n1;8;3,5;0\n-0,5;14,2;3;1\n2;25;4;2,2\n")
    array = {"kind": "array", "focus": focus, "signal": ricker(0.06)}
    for given in ({"elements": "array.csv"}, {"elements": centres, "weights": weights, "delays": [0, 1, 2.2]}):
        assert relative_error(undula.run(case | {"source": {"a": array | given}}).read("p"), expected) < 1e-5


def lively(size, order, medium, precision="single"):
    """Waves everywhere, with every kind of side, and a source and receivers where ranks meet."""
    size = np.array(size)
    sides = {"x": {"kind": "pml", "cells": 5}, "y": "periodic", "z_lower": "dirichlet", "z_upper": {"cells": 6}}
    if len(size) == 2:
        sides = {"x_lower": "neumann", "x_upper": {"cells": 5}, "y": {"cells": 7}}
    phase = " + ".join(f"{axis} / {n + 2}" for n, axis in enumerate("xyz"[: len(size)]))
    media = {
        "plain": {},
        "real": {"density": f"2 + sin({phase})", "quality": f"20 + 9 * cos({phase})", "frequency": 0.04},
    }
    return wave(
        mesh=box(0 * size, size, 1),
        time={"end": 12, "step": 0.1},
        run={"precision": precision},
        scheme={"order": order},
        boundary=sides,
        medium={"speed": f"1.5 + 0.4 * cos({phase})"} | media[medium],
        initial={"u": f"sin({phase})", "u_t": "cos(x / 5) / 3"},
        source={"s": point(size / 2 + 0.3, ricker(0.04, delay=3)), "t": point(size - 0.5, ricker(0.04, delay=2))},
        monitor={
            "field": snapshot(),
            "traces": probe([size / 2, size - 0.2]),
            "tones": {"kind": "frequency_field", "frequencies": [0.05, 0.1], "lower": 0 * size + 2},
            "most": {"kind": "envelope", "upper": size / 3, "start": 1},
        },
    )


@pytest.mark.parametrize(
    ("size", "order", "medium", "precision"),
    [
        ([70, 19, 21], 8, "plain", "single"),
        ([19, 18, 17], 2, "plain", "double"),
        ([21, 19, 23], 6, "real", "single"),
        ([15, 19, 14], 8, "real", "double"),
        ([83, 77], 4, "real", "single"),
    ],
    ids=str,
)
def test_the_streaming_kernels_give_the_plain_bits_on_any_ranks_and_after_a_stop(
    anywhere, size, order, medium, precision
):
    job = Job(anywhere, lively(size, order, medium, precision))
    plain = job.unbroken("run.pass_depth=1")
    fast = job.unbroken()
    assert (plain.kernels, "plain" in fast.kernels) == ({"plain": 1}, anywhere.device == "gpu" and len(size) == 1)
    assert_same(fast, plain)
    job.run(*AT_ONCE, f"run.split={[2] + [1] * (len(size) - 1)}", "run.stress=true", ranks=2, status=75)
    assert_same(job.run("--resume", f"run.split={[1] * (len(size) - 1) + [3]}", ranks=3), plain)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"medium": {"speed": 1, "density": "x - 0.5"}}, "a positive, finite density"),
        ({"medium": {"speed": 1, "quality": 30}}, "a loss needs band"),
        ({"medium": {"speed": 1, "quality": 2, "band": [1, 2]}}, "Q of at least 5"),
        ({"medium": {"speed": 1, "attenuation": 1}}, "needs the frequency"),
        ({"medium": {"speed": 1, "attenuation": 99, "frequency": 1, "band": [1, 2]}}, "the loss is too strong"),
        ({"boundary": {"z": "neumann"}}, "no z axis"),
        ({"source": {"s": {"kind": "disc", "center": [0.1, 0.5], "radius": 0.2, "signal": 1}}}, "outside the mesh"),
        (
            {"source": {"s": {"kind": "bowl", "center": [0.5, 0], "focus": [0.5, 0.2], "radius": 0.3, "signal": 1}}},
            "may not exceed",
        ),
        ({"source": {"s": {"kind": "array", "elements": [[0, 0]], "weights": [1, 2], "signal": 1}}}, "2 weights for 1"),
        ({"monitor": {"e": {"kind": "envelope", "start": 1}}}, "the run ends at"),
    ],
)
def test_a_fault_is_named(undula, tables, message):
    assert message in undula.refuse(wave(**tables))
