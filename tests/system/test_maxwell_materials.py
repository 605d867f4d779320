"""Built-in materials, fits to tables of n and k, and the mesh that follows from them."""

import tomllib

import h5py
import numpy as np
import pytest

from exact import airy, mie_sphere, slab_index
from harness import ROOT, maxwell, snapshot, toml

INPUTS = ROOT / "inputs/maxwell"
FILM = INPUTS / "measured_film.toml"


def rakic_gold(wavelength):
    """At a wavelength in nm."""
    w = 1239.841984 / wavelength
    terms = [(0.76, 0.053, 0), (0.024, 0.241, 0.415), (0.01, 0.345, 0.83), (0.071, 0.87, 2.969), (0.601, 2.494, 4.304)]
    return 1 + sum(f * 9.03**2 / (at**2 - w**2 - 1j * w * g) for f, g, at in [*terms, (4.384, 2.214, 13.32)])


def film_error(result, epsilon):
    exact = np.abs(airy(1 / result.read("transmitted", "wavelength"), epsilon, 30)[1]) ** 2
    return np.abs(result.read("transmitted", "flux") / exact - 1).max()


@pytest.mark.parametrize(("name", "index"), [("silicon", 3.4777), ("silica", 1.4440), ("silicon_nitride", 1.9963)])
@pytest.mark.parametrize(("units", "micron"), [("um", 1), ("nm", 1000), ("si", 1e-6)])
def test_built_in_dielectrics_have_their_published_indices(undula, name, index, units, micron):
    monitor = {"m": {"kind": "modes", "lower": [0], "upper": [0], "wavelengths": [1.55 * micron]}}
    case = maxwell([0], [micron], micron / 20, 0, units=units, background=name, monitor=monitor)
    assert undula.run(case).results["m"]["effective_index"] == pytest.approx(index, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "wavelength", "index"),
    [("gold", 613.46, 0.33893 + 2.9728j), ("silver", 600.6, 0.13943 + 3.565j), ("aluminium", 806.28, 2.7026 + 8.2847j)],
)
def test_films_of_built_in_metals_follow_the_published_tables(undula, name, wavelength, index):
    words = [f"object.1.material={name}", f"monitor.transmitted.wavelengths={wavelength}", "time.decay=1e-11"]
    assert film_error(undula.run(FILM, *words), index**2) < 0.005


def test_dispersive_silicon_keeps_second_order_wherever_its_faces_lie(undula):
    exact = slab_index(1 / 1.55, 3.477724, 1.444024, 0.22, 0, True)
    errors = []
    for spacing in (0.02, 0.01):
        core = {"shape": "box", "lower": [-1, 0.4 * spacing], "upper": [1, 0.22 + 0.4 * spacing], "material": "silicon"}
        monitor = {"m": {"kind": "modes", "lower": [0, -2], "upper": [0, 2], "wavelengths": 1.55, "count": 2}}
        case = maxwell([0, -2], [0.02, 2], spacing, 0, units="um", background="silica", object=[core], monitor=monitor)
        errors.append(abs(undula.run(case).read("m", "effective_index")[0, 1] / exact - 1))
    print(f"figure: slab of built-in silicon at 20 and 10 nm: {errors}")
    assert errors[1] < errors[0] / 3.5 < 0.002


def test_a_gold_sphere_resonates_where_mie_theory_says(anywhere, full):
    def peak(wavelengths, values):
        top = np.argmax(values)
        a, b, _ = np.polyfit(wavelengths[top - 1 : top + 2], values[top - 1 : top + 2], 2)
        return -b / (2 * a)

    for spacing in [2.5, 1.25][: 1 + full]:
        halves = {"source.light": 45, "monitor.scattered": 50, "mesh": 55}
        boxes = [
            f"{name}.{end}={[sign * half] * 3}"
            for name, half in halves.items()
            for end, sign in [("lower", -1), ("upper", 1)]
        ]
        result = anywhere.run(INPUTS / "gold_sphere.toml", f"mesh.spacing={spacing}", "time.decay=1e-5", *boxes)
        wavelengths, found = result.read("scattered", "wavelength"), result.read("scattered", "cross_section")
        exact = np.pi * 40**2 * mie_sphere(1.33 / wavelengths, np.sqrt(rakic_gold(wavelengths)) / 1.33, 40)
        shift = peak(wavelengths, found) / peak(wavelengths, exact) - 1
        print(
            f"figure: gold sphere at {spacing} nm, {anywhere.device}: resonance {peak(wavelengths, found)}, off by "
            f"{shift}; its height by {found.max() / exact.max() - 1}"
        )
        assert abs(shift) < 0.02
        assert found.max() == pytest.approx(exact.max(), rel=0.05)


def test_a_film_of_measured_gold_follows_its_fit_and_reports_the_error(anywhere):
    result = anywhere.run(FILM)
    table, fitted = (
        result.read("material.metal", p + "n") + 1j * result.read("material.metal", p + "k") for p in ("", "fitted_")
    )
    error = result.results["fit_error"]["metal"]
    print(f"figure: fit to measured gold: {error} with {result.results['fit_poles']['metal']} poles")
    assert error == pytest.approx(np.abs(fitted / table - 1).max())
    assert error < 0.03
    rows = result.read("material.metal", "wavelength")
    again = anywhere.run(FILM, f"monitor.transmitted.wavelengths={rows[1:-1].tolist()}", "time.decay=1e-10")
    assert film_error(again, fitted[1:-1] ** 2) < 0.005
    with h5py.File(result.folder / "material.metal.h5") as file:
        poles = tomllib.loads(file.attrs["fit"].decode())
    kept = anywhere.run(FILM, f"material.metal={toml(poles)}")
    assert kept.read("transmitted", "flux") == pytest.approx(result.read("transmitted", "flux"), rel=1e-4)


def test_a_fit_does_not_hang_on_rounding(undula, full, tmp_path):
    rows = np.loadtxt(INPUTS / "gold_nk.csv", delimiter=",", skiprows=2)
    errors = []
    for seed in range(4 if full else 2):
        np.savetxt(tmp_path / "nk.txt", rows * (1 + 1e-12 * np.random.default_rng(seed).normal(size=rows.shape)))
        metal = {"file": str(tmp_path / "nk.txt"), "unit": "um", "tolerance": 1e-3}
        errors.append(undula.run(FILM, f"material.metal={toml(metal)}", "time.end=0").results["fit_error"]["metal"])
    print(f"figure: closest fit to measured gold: {errors}")
    assert max(errors) < min(0.01, 1.01 * min(errors))


def two_poles(wavelength):
    f = 1000 / wavelength
    return 2.1 + 1.3 * 1.6**2 / (1.6**2 - f**2 - 0.25j * f) - 1.1**2 / (f**2 + 0.1j * f)


def write_table(path, form):
    wavelengths = np.linspace(400, 1100, 71)
    index = np.sqrt(two_poles(wavelengths))
    rows = np.transpose([wavelengths, index.real, index.imag])
    if form == "spreadsheet":
        text = "\ufeffEnergy (eV);k;n\r\n" + "".join(f"{1239.841984 / w:.7f};{k:.7f};{n:.7f}\r\n" for w, n, k in rows)
        text = text.replace(".", ",")
    elif form == "reordered":
        text = "k,n,um\n" + "".join(f"{k},{n},{w / 1000}\n" for w, n, k in rows)
    elif form == "numbered":
        text = "row,Wavelength (nm),n,k\n" + "".join(f"{400 + i},{w},{n},{k}\n" for i, (w, n, k) in enumerate(rows))
    elif form == "two blocks":
        text = (
            "wl,n\n"
            + "".join(f"{w},{n}\n" for w, n, _ in rows)
            + "\nwl,k\n"
            + "".join(f"{w},{k}\n" for w, _, k in rows)
        )
    else:
        text = "".join(f"{w} {n} {k}\n" for w, n, k in rows)
    path.write_text(text)
    return f"material.metal.file={path}"


@pytest.mark.parametrize("form", ["plain", "spreadsheet", "reordered", "numbered", "two blocks"])
def test_a_table_of_two_poles_gives_them_back(undula, tmp_path, form):
    result = undula.run(FILM, write_table(tmp_path / "nk.csv", form), "material.metal.tolerance=1e-4")
    assert result.results["fit_poles"]["metal"] == 2
    assert result.results["fit_error"]["metal"] < 1e-4
    assert film_error(result, two_poles(result.read("transmitted", "wavelength"))) < 0.003


@pytest.mark.parametrize(("strongest", "fall"), [(5e-3, 8), (1e-4, 0), (2e-2, 15)])
def test_weak_absorption_is_fitted_and_a_thick_slab_absorbs_its_share(undula, tmp_path, strongest, fall):
    def index(wavelength):
        return 2.3 + 0.09 / wavelength**2 + 1j * strongest * np.exp(fall * (0.6 - wavelength))

    rows = np.linspace(0.58, 0.82, 13)
    np.savetxt(tmp_path / "nk.txt", np.transpose([rows, index(rows).real, index(rows).imag]))
    wavelengths = np.linspace(0.6, 0.8, 9)
    signal = {"kind": "pulse", "wavelength_band": [0.6, 0.8]}
    tables = {
        "units": "um",
        "material": {"m": {"file": tmp_path / "nk.txt"}},
        "object": [{"shape": "box", "lower": [0], "upper": [1.5], "material": "m"}],
        "source": {
            "s": {"kind": "plane_wave", "position": -0.1, "direction": "+x", "polarization": "z", "signal": signal}
        },
        "monitor": {"out": {"kind": "flux", "lower": [-0.05], "upper": [1.55], "wavelengths": wavelengths}},
    }
    result = undula.run(maxwell([-0.2], [1.6], 0.002, 1000, **tables), "time.decay=1e-10")
    exact = 1 - (np.abs(airy(1 / wavelengths, index(wavelengths) ** 2, 1.5)) ** 2).sum(axis=0)
    error = np.abs(-result.read("out", "flux") / exact - 1).max()
    print(f"figure: absorption for k = {strongest}: off by {error} with {result.results['fit_poles']['m']} poles")
    assert error < 0.06
    assert result.results["fit_loss_error"]["m"] < 0.05
    assert not result.summary["warnings"]


@pytest.mark.parametrize(("strongest", "fall"), [(1e-5, 8), (1e-6, 8), (2e-7, 3), (1e-7, -6)])
def test_the_faintest_absorption_is_held_to_its_share(undula, tmp_path, strongest, fall):
    rows = np.linspace(0.58, 0.82, 13)
    k = strongest * np.exp(fall * (0.6 - rows))
    np.savetxt(tmp_path / "nk.txt", np.transpose([rows, np.round(2.3 + 0.09 / rows**2, 4), k]))
    monitor = {"kind": "modes", "lower": [0], "upper": [0], "wavelengths": rows[2:-2]}
    case = maxwell([0], [1], 0.01, 0, units="um", background="m", material={"m": {"file": tmp_path / "nk.txt"}})
    result = undula.run(case | {"monitor": {"m": monitor}})
    exact = np.interp(result.read("m", "wavelength"), rows, k)
    assert result.read("m", "extinction").ravel() == pytest.approx(exact, rel=0.05)
    assert not result.summary["warnings"]


def test_a_table_that_no_passive_medium_fits_gets_a_warning_and_a_run_that_dies_away(undula, tmp_path):
    (tmp_path / "nk.txt").write_text(
        "".join(f"{w} {1.2 + w / 500 + 0.2 * np.sin(w / 9)}\n" for w in range(400, 1101, 10))
    )
    result = undula.run(FILM, f"material.metal.file={tmp_path / 'nk.txt'}", "time.end=5000")
    assert "the fit is off by up to" in result.summary["warnings"][0]
    assert result.read("material.metal", "fitted_k").min() >= 0
    assert result.read("transmitted", "flux").max() < 1.001


def test_a_material_taken_at_one_wavelength_has_the_table_s_values_there(undula, tmp_path):
    words = [write_table(tmp_path / "nk.csv", "plain"), "material.metal.wavelength=700"]
    assert film_error(undula.run(FILM, *words, "monitor.transmitted.wavelengths=700"), two_poles(700)) < 0.003


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["monitor.transmitted.wavelengths=[300]"], "the wavelength 300 is outside the range of metal, 397.4 to 1937"),
        (["object.1.material=silicon"], "the wavelength 1000 is outside the range of silicon, 1357 to 11040"),
        (
            ["source.light.signal={kind='pulse', wavelength=3000}"],
            "source.light.signal: the wavelength 3000 is outside",
        ),
        (["material.metal.wavelength_band=[100,900]"], "the wavelength 100 is outside the range"),
        (["material.metal={library='silicon', wavelength=500}"], "outside the range of silicon"),
        (["material.metal.wavelength=800"], "it is a metal at that wavelength"),
        (["material.metal.index=2"], "give just one of"),
        (["material.metal={index=2}", "units=natural", "background=silica"], "needs real lengths"),
        (["object.1.material=aluminum"], 'did you mean "aluminium"'),
        (["mesh.cells_per_wavelength=1e6", "mesh.wavelength=0.1"], "too many for memory"),
    ],
)
def test_bad_materials_are_refused(undula, words, cause):
    assert cause in undula.refuse(FILM, *words)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("400 1 0\n900 1 -0.1\n", "line 2: n and k are from 0"),
        ("400 1\n400 2\n", "line 2: an earlier row"),
        ("400 1 0\n", "two or more rows"),
        ("400\n500\n", "no row of two or more numbers"),
        ("0 1\n500 1\n", "line 1: column 1 must be positive"),
    ],
)
def test_bad_tables_are_refused(undula, tmp_path, text, cause):
    (tmp_path / "nk.txt").write_text(text)
    assert cause in undula.refuse(FILM, f"material.metal.file={tmp_path / 'nk.txt'}")


def test_the_automatic_mesh_gives_each_material_its_cells_and_each_conductor_its_nodes(undula):
    case = {
        "solver": "maxwell",
        "mesh": {"lower": [-3, -2], "upper": [3, 2], "cells_per_wavelength": 12, "wavelength": 1},
        "time": {"end": 0},
        "material": {"dense": {"index": 4}, "lens": {"permittivity": "4 - y^2 / 4"}},
        "object": [
            {"shape": "sphere", "center": [-2, 1], "radius": 0.3, "material": "dense"},
            {"shape": "box", "lower": [1, -1], "upper": [2, -0.5], "material": "lens"},
            {"shape": "box", "lower": [0.111, -1.503], "upper": [0.131, -1.503], "material": "pec"},
        ],
        "monitor": {"f": snapshot(fields=["Ez"])},
    }
    result = undula.run(case)
    x, y = result.read("f", "x"), result.read("f", "y")
    for nodes, lower, upper, index in [
        (x, -2.3, -1.7, 4),
        (y, 0.7, 1.3, 4),
        (x, 1, 2, 2),
        (x, -3, 3, 1),
        (y, -2, 2, 1),
    ]:
        widths = np.diff(nodes)[(nodes[1:] > lower + 1e-9) & (nodes[:-1] < upper - 1e-9)]
        assert 0.85 < widths.max() * 12 * index < 1 + 1e-6
    # A sheet's last nodes lie a third of a cell inside its rims.
    assert all(np.isclose(nodes, face, atol=5e-5).any() for nodes, face in [(x, 0.1114), (x, 0.1306)])
    assert np.isclose(y, -1.503).any()
    assert np.exp(np.abs(np.diff(np.log(np.diff(x))))).max() < 1.35
    del case["mesh"]["wavelength"]
    assert "needs mesh.wavelength" in undula.refuse(case)


def test_the_automatic_mesh_converges(undula):
    errors = []
    for cells in (20, 40, 80):
        words = ["material.metal={index=3.5}", "object.1.lower=[-100]", "object.1.upper=[100]"]
        result = undula.run(FILM, *words, f"mesh.cells_per_wavelength={cells}")
        exact = np.abs(airy(1 / result.read("transmitted", "wavelength"), 3.5**2, 200)[1]) ** 2
        errors.append(np.abs(result.read("transmitted", "flux") - exact).max())
    print(f"figure: slab on the automatic mesh at 20, 40, 80: {errors}")
    assert errors[2] < errors[1] / 3 < errors[0] / 9
