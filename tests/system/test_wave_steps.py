"""Steps in the medium, wherever they lie among the nodes and however they are given, at 12 points a wavelength."""

import re

import numpy as np
import pytest
from scipy import special
from test_wave_media import box, wavelet

from exact import green_trace
from harness import point, probe, relative_error, ricker, wave

# The speed and density beyond the step, over those before it.
MEDIA = {"speed": (1.5, 1), "sediment": (1.5, 2), "rock": (3, 2.5), "steel": (4, 7.8), "air": (0.227, 1.2e-3)}


def given(runner, form, name, values, edges):
    """A field along x that has these `values` between these `edges`, all of which lie between samples."""
    if form == "formula":
        steps = (f"({rise}) * (x > {x})" for rise, x in zip(np.diff(values), edges, strict=True))
        return " + ".join([str(values[0]), *steps])
    spacing = {"finer": 0.1, "coarser": 2.5}[form]
    x = edges[0] + (np.arange(-100 / spacing, 100 / spacing) + 0.5) * spacing
    np.save(runner.directory / f"{name}.npy", np.array(values, float)[np.searchsorted(edges, x)])
    return {"file": f"{name}.npy", "origin": [x[0]], "spacing": spacing}


def errors_of_layers(runner, form, layers, edges, upper=40):
    """Of the echo at x = −30 and of the wave that passes at x = 30, against transfer matrices."""
    speeds, densities = zip((1, 1), *layers, strict=True)
    medium = {
        name: given(runner, form, name, values, edges) if len(set(values)) > 1 else 1
        for name, values in (("speed", speeds), ("density", densities))
    }
    # The derivative of a Ricker wavelet sends one along a line.
    signal = "(2 * a^2 - 3) * a * exp(-a^2) * pi / 3".replace("a", "(pi * (t / 12 - 1.5))")
    case = wave(mesh=box([-40], [upper], 1), time={"end": 120}, medium=medium, source={"s": point([-20], signal)})
    result = runner.run(case | {"monitor": {"p": probe([[-30], [min(30, upper)]], every=0.5)}})
    times, found = result.read("p", "time"), result.read("p")
    omega = 2 * np.pi * np.fft.rfftfreq(8192, 0.5) + 1e-9
    u = np.exp(1j * omega / speeds[-1] * (min(30, upper) - edges[-1]))
    flux = u / (speeds[-1] * densities[-1])
    for speed, density, thickness in list(zip(speeds[1:], densities[1:], np.diff(edges), strict=False))[::-1]:
        cos, sin, impedance = np.cos(omega / speed * thickness), 1j * np.sin(omega / speed * thickness), speed * density
        u, flux = u * cos + flux * sin * impedance, flux * cos + u * sin / impedance
    incident = np.fft.rfft(wavelet(np.arange(8192) / 2 - (20 + edges[0]), 1 / 12)) * 2 / (u + flux)
    echo = np.fft.irfft(incident * (u - flux) / 2 * np.exp(-1j * omega * (30 + edges[0])))[: len(times)]
    passed = np.fft.irfft(incident)[: len(times)]
    return relative_error(found[:, 0] - wavelet(times - 10, 1 / 12), echo), relative_error(found[:, 1], passed)


@pytest.mark.parametrize("name", MEDIA)
@pytest.mark.parametrize("form", ["formula", "finer", "coarser"])
def test_a_step_echoes_from_where_it_is(undula, full, form, name):
    if not full and form != "formula" and name in ("rock", "steel"):
        pytest.skip("needs --full")
    for edge in [0, 0.1, 0.3, 0.45, 0.5, 0.7, 0.9] if full else {"formula": [0, 0.7], "finer": [0.3]}.get(form, [0.9]):
        echo, passed = errors_of_layers(undula, form, [MEDIA[name]], [edge])
        print(f"figure: step to {name} at {edge}, {form}: echo {echo:.4f}")
        assert echo < 0.015
        assert passed < 0.01 or name == "air"  # The mesh cannot carry its waves.


@pytest.mark.parametrize(
    ("form", "name", "thickness"),
    [
        ("finer", "sediment", 0.3),
        ("formula", "rock", 1.4),
        ("finer", "rock", 2.2),
        ("formula", "air", 0.2),
        ("formula", "air", 2.2),
    ],
)
def test_a_plate_echoes_from_where_it_is(undula, full, form, name, thickness):
    for edge in [0, 0.2, 0.4, 0.6, 0.8] if full else [0]:
        echo, _ = errors_of_layers(undula, form, [MEDIA[name], (1, 1)], [edge, edge + thickness])
        print(f"figure: plate of {thickness} cells of {name} at {edge}, {form}: echo {echo:.4f}")
        assert echo < 0.04


def test_three_close_steps_echo_from_where_they_are(undula):
    echo, passed = errors_of_layers(undula, "formula", [MEDIA["rock"], MEDIA["sediment"], (2, 2.4)], [0.2, 0.9, 1.7])
    print(f"figure: three steps: echo {echo:.4f}")
    assert max(echo, passed) < 0.02


@pytest.mark.parametrize("name", ["sediment", "air"])
def test_a_step_beside_an_absorbing_layer_echoes_from_where_it_is(undula, name):
    for gap in (0.4, 1.3, 2.2):
        echo, _ = errors_of_layers(undula, "formula", [MEDIA[name]], [3 - gap], upper=3)
        print(f"figure: step to {name} {gap} cells from a layer: echo {echo:.4f}")
        assert echo < 0.04


@pytest.mark.parametrize("side", ["neumann", "dirichlet", "periodic"])
@pytest.mark.parametrize("gap", [0.6, 1.3])
def test_a_step_beside_a_wall_or_a_wrap_is_fitted_as_with_its_image(undula, side, gap):
    """On the longer mesh, the image is part of the medium."""

    def trace(lower, upper, inside, sources, boundary):
        medium = {"speed": f"1 + 0.5 * ({inside})", "density": f"1 + ({inside})"}
        source = {f"s{n}": point([x], ricker(1 / 12) | {"amplitude": sign}) for n, (x, sign) in enumerate(sources)}
        case = wave(mesh=box([lower], [upper], 1), time={"end": 70, "step": 0.1}, medium=medium, source=source)
        return undula.run(case | {"boundary": boundary, "monitor": {"p": probe([[10]])}}).read("p")

    if side == "periodic":
        found = trace(0, 60, f"x < {gap} or x > 55", [(20, 1)], {"x": side})
        whole = trace(-30, 30, f"x < {gap} and x > -5", [(20, 1)], {"x": side})
    else:
        found = trace(0, 40, f"x < {gap}", [(20, 1)], {"x_lower": side})
        whole = trace(-40, 40, f"abs(x) < {gap}", [(20, 1), (-20, 1 if side == "neumann" else -1)], {"x": "pml"})
    assert relative_error(found, whole) < 1e-3


@pytest.mark.parametrize(("form", "dip", "thickness"), [("formula", 5, 0.3), ("formula", 45, 0.3), ("finer", 30, 0.8)])
def test_a_tilted_plate_echoes_as_its_images_say(undula, form, dip, thickness):
    """With one speed throughout, each bounce within the plate gives an image source."""
    normal, along = (np.array([np.sin(a), np.cos(a)]) for a in np.radians([dip, dip + 90]))
    density = f"1 + (abs({normal[0]:.9f} * x + {normal[1]:.9f} * y - {0.2 + thickness / 2}) < {thickness / 2})"
    if form == "finer":
        x = np.arange(-210, 211) / 5
        depth = normal[0] * x + normal[1] * x[:, None] - 0.2
        np.save(undula.directory / "density.npy", 1.0 + ((depth > 0) & (depth < thickness)))
        density = {"file": "density.npy", "origin": [-42, -42], "spacing": 0.2}
    source, points = -14 * normal, np.array([-12 * normal + offset * along for offset in (2, 12)])
    case = wave(
        mesh=box([-42, -42], [42, 42], 1),
        time={"end": 65},
        medium={"speed": 1, "density": density},
        source={"s": point(source, ricker(1 / 12))},
        monitor={"p": probe(points, every=0.5)},
    )
    result = undula.run(case)
    times = result.read("p", "time")

    def wave_from(origin):
        distances = np.linalg.norm(points - origin, axis=1)
        return np.transpose([green_trace(times, r, 1, lambda t: wavelet(t, 1 / 12)) for r in distances])

    strengths = [1 / 3, *(-8 / 9 / 3 ** (2 * n - 1) for n in (1, 2, 3, 4))]
    echo = sum(each * wave_from((14.4 + 2 * n * thickness) * normal) for n, each in enumerate(strengths))
    errors = relative_error(result.read("p") - wave_from(source), echo, axis=0)
    print(f"figure: plate of {thickness} cells at a dip of {dip}, {form}: echoes {errors.round(4)}")
    assert errors.max() < 0.06


@pytest.mark.parametrize("density", [2.2, 1.2e-3])
@pytest.mark.parametrize("dip", [3, 45, 65])
def test_a_dipping_step_gives_the_image_solution(anywhere, density, dip):
    """With one speed on both sides, the reflection coefficient is the same at all angles."""
    normal, along = (np.array([np.sin(a), np.cos(a)]) for a in np.radians([dip, dip + 90]))
    source, points = -14 * normal, np.array([-12 * normal + offset * along for offset in (2, 12, 24)])
    case = wave(
        mesh=box([-42, -42], [42, 42], 1),
        time={"end": 70},
        medium={"speed": 1, "density": f"where({normal[0]:.9f} * x + {normal[1]:.9f} * y > 0.2, {density}, 1)"},
        source={"s": point(source, ricker(1 / 12))},
        monitor={"p": probe(points, every=0.5)},
    )
    result = anywhere.run(case)
    times = result.read("p", "time")
    direct, image = (
        np.transpose(
            [green_trace(times, np.linalg.norm(at - origin), 1, lambda t: wavelet(t, 1 / 12)) for at in points]
        )
        for origin in (source, 14.4 * normal)
    )
    errors = relative_error(result.read("p") - direct, (density - 1) / (density + 1) * image, axis=0)
    print(f"figure: density {density} at a dip of {dip}: echoes {errors.round(4)}")
    assert errors.max() < (0.05 if (density, dip) == (2.2, 45) else 0.03)


@pytest.mark.parametrize(
    ("form", "name", "radius", "limit"),
    [
        ("formula", "speed", 9.3, 0.03),
        ("formula", "rock", 9.3, 0.03),
        ("formula", "air", 9.3, 0.03),
        ("finer", "sediment", 9.3, 0.06),  # The file's own outline is off by a tenth of a cell.
        ("formula", "sediment", 2.5, 0.06),
        ("formula", "speed", 0.4, 0.08),
    ],
)
def test_a_cylinder_scatters_as_its_series_says(undula, form, name, radius, limit):
    speed, density = MEDIA[name]
    centre = np.array([0.3, 0.4]) * (radius < 5)
    medium = {
        key: f"where(hypot(x - {centre[0]}, y - {centre[1]}) < {radius}, {value}, 1)"
        for key, value in (("speed", speed), ("density", density))
    }
    if form == "finer":
        x = np.arange(-130, 131) / 5
        for key, value in (("speed", speed), ("density", density)):
            np.save(undula.directory / f"{key}.npy", np.where(np.hypot(*np.meshgrid(x, x)) < radius, value, 1.0))
            medium[key] = {"file": f"{key}.npy", "origin": [-26, -26], "spacing": 0.2}
    angles = np.radians([0, 50, 110, 180])
    case = wave(
        mesh=box([-26, -26], [26, 26], 1),
        time={"end": 85},
        medium=medium | ({"density": 1} if density == 1 else {}),
        source={"s": point(np.add(centre, [22, 0]), ricker(1 / 12))},
        monitor={"p": probe(centre + 18 * np.c_[np.cos(angles), np.sin(angles)], every=1)},
    )
    result = undula.run(case)
    times = result.read("p", "time")
    # A damped transform, so that the cylinder's ringing does not wrap round.
    damping, n = 0.02, np.arange(26)[:, None]
    k = 2 * np.pi * np.fft.rfftfreq(256)[:80] + 1j * damping
    inner = special.jvp(n, radius * k / speed) / special.jv(n, radius * k / speed) / (speed * density)
    ratio = (inner * special.jv(n, radius * k) - special.jvp(n, radius * k)) / (
        special.h1vp(n, radius * k) - inner * special.hankel1(n, radius * k)
    )
    terms = 0.25j * np.where(n > 0, 2, 1) * ratio * special.hankel1(n, 22 * k) * special.hankel1(n, 18 * k)
    growth = np.exp(damping * np.arange(256))
    spectra = (np.cos(n * angles).T @ terms).conj() * np.fft.rfft(wavelet(np.arange(256), 1 / 12) / growth)[:80]
    scattered = (np.fft.irfft(spectra, 256) * growth)[:, : len(times)].T
    distances = np.abs(18 * np.exp(1j * angles) - 22)
    direct = np.transpose([green_trace(times, r, 1, lambda t: wavelet(t, 1 / 12)) for r in distances])
    if radius < 1:  # Its echo is weaker than the error of the direct wave.
        direct = undula.run(case | {"medium": {"speed": 1}}).read("p")
    errors = relative_error(result.read("p") - direct, scattered, axis=0)
    print(f"figure: cylinder of {name}, radius {radius}, {form}: {errors.round(4)}")
    assert errors.max() < limit
    assert ("cells wide" in result.err) == (radius < 0.5)


@pytest.mark.parametrize("depth", [20, 20.25, 20.8])
def test_points_just_under_air_give_the_image_solution(undula, depth):
    points = np.array([[3.3, depth - gap] for gap in (0.05, 0.4, 1, 1.6, 3)])
    case = wave(
        mesh=box([0, 0], [30, 30], 1),
        time={"end": 85},
        medium={"speed": 1, "density": f"where(y > {depth}, 1.2e-3, 1)"},
        source={"s": point([25, 2], ricker(0.06))},
        monitor={"p": probe(points, every=0.5)},
    )
    result = undula.run(case)
    times = result.read("p", "time")
    direct, image = (
        np.transpose([green_trace(times, np.hypot(*(at - [25, y])), 1, lambda t: wavelet(t, 0.06)) for at in points])
        for y in (2, 2 * depth - 2)
    )
    errors = relative_error(result.read("p"), direct - 0.9988 / 1.0012 * image, axis=0)
    print(f"figure: under air from {depth}: {errors.round(4)}")
    assert np.all(errors < [0.04, 0.04, 0.035, 0.025, 0.01])


def test_sound_in_air_meets_water_as_a_wall(undula):
    for edge in (0, 0.3):
        echo, passed = errors_of_layers(undula, "formula", [(4.4, 830)], [edge])
        print(f"figure: step from air at {edge}: echo {echo:.4f}, passed {passed:.4f}")
        assert max(echo, passed) < 0.04


def test_uniform_regions_of_a_formula_are_passed_over_without_changing_it(undula):
    """Where the root has ended, the comparison is false. The other form gives its bounds no NaN."""

    def traces(inside):
        case = wave(mesh=box([-30, -30], [30, 30], 1), time={"end": 50}, medium={"speed": f"1 + 0.5 * ({inside})"})
        tables = {"source": {"s": point([20, -15], ricker(1 / 12))}, "monitor": {"p": probe([[-5, -15], [25, 0]])}}
        return undula.run(case | tables).read("p")

    root = traces("y < sqrt(150 - x^2)")
    assert relative_error(root, traces("x^2 < 150 and (y < 0 or hypot(x, y) < sqrt(150))")) < 1e-4


def test_a_gradient_in_a_coarser_file_is_no_step(undula):
    def traces(speed):
        source, monitor = {"s": point([5], ricker(0.1))}, {"p": probe([[3], [70]])}
        case = wave(mesh=box([0], [80], 1), time={"end": 90}, medium={"speed": speed}, source=source, monitor=monitor)
        return undula.run(case).read("p")

    np.save(undula.directory / "speed.npy", np.clip(np.arange(21) / 5, 1, 2))
    assert relative_error(traces({"file": "speed.npy", "spacing": 4}), traces("min(max(x / 20, 1), 2)")) < 1e-5


@pytest.mark.parametrize("radius", [1.4, 4.8])
def test_a_body_in_three_dimensions_has_the_same_nodes_on_any_ranks_and_across_tiles(undula, radius):
    """Tiles are 73 nodes long, so on the longer mesh the body lies across two."""

    def field(start, ranks):
        inside = f"hypot(hypot(x, y - 6), z - 6) < {radius}"
        case = wave(
            mesh=box([start, 0, 0], [12, 12, 12], 1),
            time={"end": 3, "step": 0.1},
            boundary={"all": "neumann"},
            medium={"speed": f"where({inside}, 1.5, 1)", "density": f"where({inside}, 2, 1)"},
            initial={"u": "exp(-(x / 3)^2)"},
            monitor={"p": probe([[x, 5, 7] for x in range(-4, 5)])},
        )
        return undula.run(case, ranks=ranks).read("p")

    assert relative_error(field(-72, 2), field(-33, 1)) < 1e-6


@pytest.mark.parametrize("form", ["formula", "finer"])
def test_a_step_that_is_stable_only_without_the_fit_still_runs(undula, form):
    medium = {name: given(undula, form, name, [1, 2], [0.3]) for name in ("speed", "density")}
    case = wave(mesh=box([-40], [40], 1), medium=medium, source={"s": point([-20], ricker(1 / 12))})
    case |= {"scheme": {"order": 8}, "monitor": {"p": probe([[-30]])}}

    def limit(*words):
        refusal = undula.refuse(case | {"time": {"end": 90, "step": 9}}, *words)
        return float(re.search(r"medium is (\S+)", refusal)[1])

    fitted, sampled = limit(), limit("medium.smoothing=false")
    for step in (0.9 * fitted + 0.1 * sampled, 0.999 * sampled):
        case["time"] = {"end": 200 * step, "step": step}
        result = undula.run(case)
        assert "so they are sampled" in result.err
        for same in (undula.run(case, "medium.smoothing=false"), undula.run(result.folder / "input.toml")):
            assert np.array_equal(result.read("p"), same.read("p"))
    assert "sampled" not in undula.run(case | {"time": {"end": 90, "step": 0.9 * fitted}}).err


def test_a_steel_plate_under_a_cell_thick_gets_a_warning_whose_advice_ends_it(undula):
    inside = "(abs(0.6 * x + 0.8 * y - 0.2) < 0.2)"
    medium = {"speed": f"1 + 3 * {inside}", "density": f"1 + 6.8 * {inside}"}
    case = undula.write(wave(mesh=box([-20, -20], [20, 20], 1), time={"end": 1}, medium=medium))
    advice = re.search(r"hard plate .* 5 to 25% off; cells of ([\d.]+) give", undula.call("check", case).err)
    assert 0.3 < float(advice[1]) < 0.5
    assert "plate" not in undula.call("check", case, "mesh.spacing=0.4").err
