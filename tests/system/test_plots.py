"""undula-plot: which pictures a folder gets, and that they show its numbers under the right labels."""

import os
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from matplotlib.collections import QuadMesh
from matplotlib.contour import ContourSet
from PIL import Image
from test_python import DRUM, SHOT, X, notebook  # noqa: F401

from undula import EXAMPLES, RunError, UndulaWarning, converge, load, run, sweep
from undula.plot import draw_setup, pictures
from undula.plot.command import main

from harness import ricker, snapshot, wave

VALLEY = EXAMPLES / "shallow_water/valley.toml"
ELECTRON = {  # In a trap, in SI units.
    "solver": "wigner",
    "mesh": {"lower": [-1e-8, -1e-24], "upper": [1e-8, 1e-24], "cells": [128, 128]},
    "time": {"end": 4e-15, "step": 1e-15},
    "system": {"hbar": 1.05e-34, "mass": 9.1e-31, "potential": "9.1e-31 * (1e14 * x)^2 / 2"},
    "initial": {"kind": "gaussian"},
}


def drawn(results, name):
    return pictures(results)[name]()


def mesh_of(axes):
    return next(each for each in axes.collections if isinstance(each, QuadMesh))


def labels(axes):
    return axes.get_xlabel(), axes.get_ylabel()


def key_of(owner):
    legend = owner.legends[0] if hasattr(owner, "legends") else owner.get_legend()
    return [text.get_text() for text in legend.get_texts()]


def test_the_command_draws_a_run_and_replaces_nothing_unasked(capsys):
    folder = run(SHOT, {"monitor.movie.every": 0.2}, output=r"$\frac{$ é").folder
    assert main([str(folder)]) == 0
    assert sorted(os.listdir(folder / "pictures")) == ["diagnostics.png", "ear.png", "movie.u.gif", "movie.u.png"]
    with Image.open(folder / "pictures/movie.u.gif") as film:
        assert film.n_frames == 4
    (folder / "pictures/ear.png").write_text("mine")
    Path("bad.toml").write_text('solver = "wav"')
    for words, message in [
        ([folder], "--overwrite"),
        ([folder, "time.end=1"], "only to an input file"),
        (["nothing"], "does not exist"),
        (["."], "not a results folder"),
        (["bad.toml"], 'did you mean "wave"'),
    ]:
        assert main(list(map(str, words))) == 2
        assert message in capsys.readouterr().err
    assert (folder / "pictures/ear.png").read_text() == "mine"
    assert main([str(DRUM), "--format", "svg", "parameters.m=3"]) == 0
    assert "<svg" in Path("drum.setup.svg").read_text()


def test_a_wave_has_depth_downward_and_white_at_zero_and_many_traces_make_a_gather():
    line = {"kind": "probe", "line": {"from": [0.8, 0.1], "to": [0.8, 0.9], "count": 60}, "every": 0.02}
    result = run(SHOT, {"monitor.line": line})
    [axes, _] = drawn(result, "movie.u.png").axes  # The start, which is at rest, is left out.
    assert np.array_equal(mesh_of(axes).get_array(), result["movie"].u[-1])
    assert axes.yaxis_inverted()
    [gather, _] = drawn(result, "line.png").axes
    assert np.array_equal(mesh_of(gather).get_array(), result["line"].u)
    assert [text.split()[0] for text in labels(gather)] == ["y", "time"]
    assert gather.yaxis_inverted()
    signed = mesh_of(drawn(run(DRUM, {"monitor.movie": snapshot()}), "movie.u.png").axes[0])
    assert signed.norm(0) == 0.5


def test_a_flood_lies_on_shaded_terrain_where_it_was_wet(monkeypatch):
    result = run(VALLEY, {"mesh.spacing": 20, "time.end": 200})
    figure = drawn(result, "flood.png")
    depth = figure.axes[0]
    assert labels(depth) == ("x (m)", "y (m)")
    assert depth.child_axes[0].get_ylabel() == "max_depth (m)"
    assert np.array_equal(mesh_of(depth).get_array().mask, result["flood"].arrival_time.isnull())
    assert depth.images[0].get_extent() == pytest.approx([0, 1200, 0, 600], abs=1e-6)
    assert np.ptp(depth.images[0].get_array()[..., 0]) > 0.2
    assert {"monitor gauge (probe)", "monitor bridge (discharge)", "region mill"} <= set(key_of(figure))
    assert [[580, 320]] in marked(depth)
    monkeypatch.setenv("UNDULA", "nowhere")
    with pytest.warns(UndulaWarning, match="not shaded"):
        assert not drawn(result, "flood.png").axes[0].images


def test_the_margins_of_a_wigner_function_are_its_densities():
    monitors = {"movie": snapshot(fields=["W", "density_x", "density_p"])}
    result = run(EXAMPLES / "wigner/cat.toml", {"time.end": 0.4, "monitor": monitors})
    last = result["movie"].isel(time=-1)
    top, side = drawn(result, "movie.W.png").axes[1].child_axes
    assert top.dataLim.ymax == pytest.approx(last.density_x.max().item())
    assert side.dataLim.xmax == pytest.approx(last.density_p.max().item())


def test_a_moving_box_and_number_states_are_drawn_over_their_own_coordinates():
    moving = run(EXAMPLES / "wigner/levitated.toml", {"time.end": 1e-4, "monitor.fringes.fields": ["W", "density_x"]})
    last = moving["fringes"].isel(time=-1)
    np.testing.assert_array_equal(drawn(moving, "fringes.density_x.png").axes[1].lines[0].get_xdata(), last.x)
    np.testing.assert_array_equal(drawn(moving, "fringes.W.png").axes[1].collections[0].get_array(), last.W)
    counted = run(EXAMPLES / "wigner/kerr_cat.toml", {"time.end": 1})
    heights = [bar.get_height() for bar in drawn(counted, "photons.distribution.png").axes[1].patches]
    assert heights[:5] == pytest.approx(counted["photons"].distribution[-1, :5].values)


def test_a_sweep_gets_curves_against_its_keys_and_gaps_where_it_failed():
    vary = {"source.shot.signal": ["t", "1 / (t - t)"], "medium.speed": [2, 0.5, 1]}
    with pytest.raises(RunError):
        sweep(SHOT, {"monitor": {"ear": {"kind": "probe", "points": [[0.75, 0.5]]}}}, vary=vary)
    runs = load("undula.out")
    axes = next(each for each in drawn(runs, "sweep.png").axes if each.get_ylabel().startswith("results.ear.peak_u"))
    assert axes.lines[0].get_xdata().tolist() == [0.5, 1, 2]
    assert np.array_equal(axes.lines[0].get_ydata(), runs.table["results.ear.peak_u"][0, [1, 2, 0]])
    assert np.isnan(axes.lines[1].get_ydata()).all()
    assert key_of(axes) == ["source.shot.signal = t", "source.shot.signal = 1 / (t - t)"]
    # Each speed has its own step, and so its own times.
    [traces] = drawn(runs, "ear.png").axes
    for line, case in zip(traces.lines[:3], runs.cases.values(), strict=False):
        assert np.array_equal(line.get_xdata()[np.isfinite(line.get_xdata())], case["ear"].time)


def test_a_sweeps_maps_are_each_cases_last_on_its_own_mesh():
    runs = sweep(
        SHOT,
        {"monitor.movie.every": 0.2},
        cases=[{"time.end": 0.4, "mesh.cells": 16}, {"time.end": 0.6, "mesh.cells": 24}],
    )
    *panels, _ = drawn(runs, "movie.u.png").axes
    assert panels[0].get_title() == "time.end = 0.4, mesh.cells = 16, time = 0.4 s"
    for axes, case in zip(panels, runs.cases.values(), strict=True):
        assert np.array_equal(mesh_of(axes).get_array(), case["movie"].u[-1])


def test_convergence_is_drawn_log_log_with_its_order():
    study = converge(DRUM, levels=2)
    [axes] = drawn(study, "convergence.png").axes
    assert (axes.get_xscale(), axes.get_yscale(), key_of(axes)) == ("log", "log", ["u: order 2.00"])
    assert np.array_equal(axes.lines[0].get_ydata(), study.table.error[:, 0])


@pytest.mark.parametrize(
    ("sizes", "name", "expected"),
    [
        ({"frequency": 2, "theta": 7, "phi": 9}, "new.a.png", ("phi (u)", "theta (u)")),
        ({"frequency": 1, "phi": 9}, "new.png", ("phi (u)", "|a| (V)")),
        ({"frequency": 9, "to": 2, "from": 2}, "new.png", ("frequency (u)", "|a| (V)")),
        ({"z": 4, "y": 5, "x_half": 6}, "new.a.png", ("x (u)", "y (u)")),
        ({"mode": 2, "z": 4, "y": 5, "x": 1}, "new.a.png", ("y (u)", "z (u)")),
        ({"time": 30, "x": 20}, "new.png", ("x (u)", "time (u)")),
        ({"$_$": 5}, "new.png", (r"\$_\$ (u)", "|a| (V)")),
    ],
)
def test_an_unknown_kind_of_file_is_drawn_by_its_dimensions(sizes, name, expected):
    Path("input.toml").touch()
    part = (tuple(sizes), np.random.default_rng(0).normal(size=tuple(sizes.values())), {"units": "V"})
    coordinates = {dim: (dim, np.arange(size) / 2, {"units": "u"}) for dim, size in sizes.items()}
    xr.Dataset({"a_re": part, "a_im": part}, coordinates).to_netcdf("new.h5", engine="h5netcdf")
    figure = pictures(".", geometry=False)[name]()
    assert labels(figure.axes[0]) == expected
    if "$_$" in sizes:
        figure.draw_without_rendering()


def test_a_set_up_shows_the_shots_and_the_first_one_s_receivers():
    shots, receivers = draw_setup(EXAMPLES / "wave/survey.toml").axes[0].lines
    assert shots.get_xdata().tolist() == [200, 600, 1000]
    assert receivers.get_xydata()[[0, -1]].tolist() == [[300, 20], [1100, 20]]


def test_receivers_follow_the_shot_that_is_to_run_and_stay_in_the_mesh():
    overrides = {"survey.shot": 3, "monitor.streamer.receivers": [[-1100, 20], [100, 20], [1100, 20]]}
    assert draw_setup(EXAMPLES / "wave/survey.toml", overrides).axes[0].lines[1].get_xydata().tolist() == [[1100, 20]]
    streamer = {"kind": "gather", "receivers": [[0.25, 0.125]], "relative": True, "every": 0.01}
    [axes, _] = draw_setup(SHOT, {"monitor": {"line": streamer}, "medium.speed": 1 + X}).axes
    assert axes.lines[1].get_xydata().tolist() == [[0.75, 0.125]]
    assert mesh_of(axes).norm.vmax == pytest.approx(2, abs=0.01)
    assert os.listdir() == []


def test_a_set_up_shows_positions_that_come_from_files():
    Path("shots.csv").write_text("shot,x,y\n7,0.25,0.5\n3,0.5,0.75\n")
    Path("streamer.csv").write_text("x,y\n0.25,0.125\n0.75,0.125\n")
    Path("array.csv").write_text("x,y\n0.125,0.25\n0.375,0.25\n")
    case = wave(
        survey={"shots": {"file": "shots.csv"}, "signal": ricker(2), "shot": 3},
        source={"a": {"kind": "array", "elements": {"file": "array.csv"}, "signal": ricker(2)}},
        monitor={"line": {"kind": "gather", "receivers": {"file": "streamer.csv"}, "relative": True, "every": 0.01}},
    )
    drawn = [line.get_xydata().tolist() for line in draw_setup(case).axes[0].lines]
    assert drawn == [[[0.125, 0.25], [0.375, 0.25]], [[0.25, 0.5], [0.5, 0.75]], [[0.75, 0.125]]]


def test_a_set_up_on_a_line_shows_corners_that_are_plain_numbers_and_lines_of_points():
    monitors = {
        "part": snapshot(lower=0.25, upper=0.5),
        "row": {"kind": "probe", "line": {"from": [0.75], "to": [1], "count": 3}},
    }
    [axes] = draw_setup(wave(mesh={"lower": [0], "upper": [1], "cells": 32}, monitor=monitors)).axes
    assert [line.get_xdata()[0] for line in axes.lines[1:]] == [0.25, 0.5, 0.75, 0.875, 1]


def test_a_set_up_shows_materials_layers_sources_and_monitors():
    figure = draw_setup(EXAMPLES / "maxwell/grating.toml", ["monitor.transmitted.position=2/4"])
    assert key_of(figure) == [
        "vacuum",
        "glass",
        "absorbing layer",
        "source light (plane_wave)",
        "monitor reflected (diffraction)",
        "monitor transmitted (diffraction)",
    ]
    [axes] = figure.axes
    assert [set(line.get_xdata()) for line in axes.lines] == [{-1}, {-1.25}, {0.5}]
    assert axes.get_xlim() == pytest.approx((-3, 3), abs=0.1)
    valley = draw_setup(VALLEY)
    assert valley.axes[0].lines[1].get_xydata().tolist() == [[580, 320]]
    assert {"source storm (rain)", "region mill", "region wood"} <= set(key_of(valley))


def rod(scale=1.0, units="um", **tables):
    """A dipole beside a glass rod, in lengths of `scale`."""
    pulse = {"kind": "pulse", "wavelength_band": [scale, 2 * scale]}
    return {
        "solver": "maxwell",
        "units": units,
        "mesh": {"lower": [-1.5 * scale, -scale], "upper": [1.5 * scale, scale], "spacing": scale / 16},
        "time": {"end": {"um": 300, "si": 3e-13}[units], "decay": 1e-6},
        "material": {"glass": {"index": 1.5}},
        "object": [{"name": "rod", "shape": "cylinder", "center": [0, 0], "radius": scale / 2, "material": "glass"}],
        "source": {"lamp": {"kind": "dipole", "position": [-scale, 0], "polarization": "z", "signal": pulse}},
    } | tables


def near(**keys):
    return {"kind": "frequency_field", "fields": ["Ez"]} | keys


def contour_points(axes):
    sets = [each for each in axes.collections if isinstance(each, ContourSet)]
    return np.vstack([path.vertices for each in sets for path in each.get_paths()])


def marked(axes):
    return [line.get_xydata().tolist() for line in axes.lines]


def test_each_case_s_field_shows_its_own_objects_and_the_sources_and_receivers_in_view():
    monitors = {
        "near": near(wavelengths=1.5, upper=[1, 1]),
        "ears": {"kind": "probe", "points": [[0.75, 0.25], [1.25, 0]]},
        "far": {"kind": "probe", "points": [[1.25, 0.5]]},
    }
    runs = sweep(rod(monitor=monitors), vary={"object.rod.radius": [0.25, 0.5]})
    figure = drawn(runs, "near.Ez.png")
    assert key_of(figure) == ["material interfaces", "source lamp (dipole)", "monitor ears (probe)"]
    for axes, radius in zip(figure.axes, [0.25, 0.5], strict=False):
        assert abs(np.hypot(*contour_points(axes).T) - radius).max() < 3 / 801  # One sample of the sketch.
        assert marked(axes) == [[[-1, 0]], [[0.75, 0.25]]]
        assert axes.get_xlim() == pytest.approx((-1.5, 1), abs=0.04)
    assert not pictures(runs, geometry=False)["near.Ez.png"]().axes[0].lines


def test_a_cut_through_three_axes_shows_the_objects_there_and_dims_what_lies_off_it():
    case = rod(monitor={"near": near(wavelengths=2, lower=[-1.5, -1, 0.4], upper=[1.5, 1, 0.4])})
    case["mesh"] = {"lower": [-1.5, -1, -0.6], "upper": [1.5, 1, 0.6], "spacing": 0.2}
    case["boundary"] = {"all": {"kind": "pml", "cells": 4}}
    case["object"] = [{"shape": "sphere", "center": [0, 0, 0], "radius": 0.5, "material": "glass"}]
    case["source"]["lamp"] |= {"position": [-1, 0, 0], "signal": {"kind": "pulse", "wavelength_band": [3, 6]}}
    case["monitor"]["near"] |= {"wavelengths": 4, "fields": ["Ex"]}
    case["monitor"]["ear"] = {"kind": "probe", "points": [[1, 0, 0.4]]}
    [axes, _] = drawn(run(case, {"time.decay": 1e-3}), "near.Ex.png").axes
    assert abs(np.hypot(*contour_points(axes).T) - 0.3).max() < 0.03
    assert [line.get_alpha() < 1 for line in axes.lines] == [True, False]


def test_a_thin_film_in_a_long_mesh_keeps_its_thickness_in_the_set_up():
    case = rod(mesh={"lower": [-100, -1], "upper": [100, 1], "spacing": 0.0625})
    case["object"] = [{"shape": "box", "lower": [-100, -0.1], "upper": [100, 0.1], "material": "glass"}]
    in_film = mesh_of(draw_setup(case).axes[0]).get_array() > 0
    assert abs(2 * in_film.mean(axis=0) - 0.2).max() < 0.005


def test_a_mode_s_profile_shows_its_guide_and_a_field_on_a_line_its_film():
    overrides = {"mesh.cells_per_wavelength": 10, "monitor.modes.wavelengths": [1.55], "monitor.modes.count": 1}
    [axes, _] = drawn(run(EXAMPLES / "maxwell/strip_modes.toml", overrides), "modes.profiles.Ey.png").axes
    assert abs(contour_points(axes)).max(axis=0) == pytest.approx([0.25, 0.11], abs=0.015)
    [axes] = drawn(run(EXAMPLES / "maxwell/film.toml", {"monitor.near": near(frequencies=1)}), "near.png").axes
    film = axes.patches[0]
    assert (film.get_x(), film.get_width()) == pytest.approx((-0.05, 0.1), abs=0.006)


def test_each_shot_s_field_shows_the_layers_that_shot_and_its_receivers():
    overrides = {"monitor.movie": snapshot(), "time.end": 0.1, "survey.shots.count": 2, "medium.density": 1000}
    overrides["medium.speed"] = "where(rock, 2400, 1500)"
    *panels, _ = drawn(sweep(EXAMPLES / "wave/survey.toml", overrides), "movie.u.png").axes
    for axes, shot in zip(panels, [200, 1000], strict=True):
        x, y = contour_points(axes).T
        assert abs(y - (250 + x / 10)).max() < 1
        source, receivers = marked(axes)
        assert (source, receivers[0]) == ([[shot, 20]], [shot + 100, 20])
        assert axes.yaxis_inverted()


def test_a_bowl_is_drawn_as_its_arc_and_a_mirrored_axis_has_both_layers():
    x, z = draw_setup(EXAMPLES / "wave/transducer.toml").axes[1].lines[0].get_xydata().T
    assert (x.min(), x.max(), z.min()) == pytest.approx((-5, 5, 0))
    assert np.hypot(x, z - 9) == pytest.approx(9)
    low, high = draw_setup(rod(symmetry={"y": "pmc"})).axes[0].get_ylim()
    assert high == pytest.approx(-low) and high > 1.2


@pytest.mark.parametrize(("scale", "units"), [(1, "um"), (1e-6, "si")])
def test_a_spectrum_goes_by_wavelength_where_its_monitor_was_given_wavelengths(scale, units):
    wavelengths = [scale, 1.5 * scale, 2 * scale]
    box = {"kind": "flux", "lower": [-1.25 * scale, -0.75 * scale], "upper": [1.25 * scale, 0.75 * scale]}
    frequencies = {"frequencies": [2e14, 2.5e14] if units == "si" else [200, 250]}
    monitors = {"a": box | {"wavelengths": wavelengths}, "b": box | frequencies, "near": near(wavelengths=1.5 * scale)}
    result = run(rod(scale, units, monitor=monitors))
    [axes] = drawn(result, "a.png").axes
    assert axes.get_xlabel() == "wavelength (µm)"
    spectrum = result["a"].sortby("wavelength")
    assert axes.lines[0].get_xdata() / scale == pytest.approx([1, 1.5, 2])
    assert np.array_equal(axes.lines[0].get_ydata(), spectrum.flux)
    assert drawn(result, "b.png").axes[0].get_xlabel() == "frequency (THz)"
    assert pictures(result, geometry=False)["near.Ez.png"]().axes[0].get_title() == "wavelength = 1.5 µm"


def test_cases_with_wavelengths_of_their_own_and_resonances_go_by_wavelength():
    box = {"kind": "flux", "lower": [-1.25, -0.75], "upper": [1.25, 0.75], "wavelengths": [1, 2]}
    runs = sweep(rod(monitor={"a": box}), vary={"monitor.a.wavelengths": [[1, 1.5, 2], [1.2, 1.4, 1.6]]})
    lines = drawn(runs, "a.png").axes[0].lines
    assert np.allclose([line.get_xdata() for line in lines], [[1, 1.5, 2], [1.2, 1.4, 1.6]])
    ringing = {"kind": "resonances", "position": [0.3, 0.2], "fields": ["Ez"], "wavelength_band": [1, 2]}
    result = run(rod(monitor={"modes": ringing}, boundary={"all": "pec"}, time={"end": 400}), output="box")
    axes = drawn(result, "modes.png").axes[0]
    assert axes.get_xlabel() == "wavelength (µm)"
    assert np.array_equal(axes.lines[0].get_xdata(), result["modes"].wavelength) and result["modes"].wavelength.size


def shown_results(figure):
    return [axes.get_ylabel().split()[0].removeprefix("results.") for axes in figure.axes if axes.lines]


def test_a_sweep_s_figure_has_the_results_that_vary_against_the_keys_that_change_them():
    overrides = {"mesh.spacing": 40, "time.end": 120}
    runs = sweep(VALLEY, overrides, vary={"monitor.flood.wet_depth": [0.05, 0.1, 0.2], "terrain.manning": [0.02, 0.06]})
    figure = drawn(runs, "sweep.png")
    panels = dict(zip(shown_results(figure), figure.axes, strict=True))
    assert not panels.keys() & {"in", "rain", "imbalance", "limiting_x"}
    assert np.ptp(runs.table["results.imbalance"].values) > 0  # By rounding alone.
    assert "rain = 960 m3" in figure.get_supxlabel().replace("\xa0", " ")
    assert (panels["gauge.peak_speed"].get_xlabel(), len(panels["gauge.peak_speed"].lines)) == ("terrain.manning", 1)
    assert len(panels["flood.max_speed"].lines) == 2  # Both keys change it.


def test_results_that_are_zero_but_for_rounding_get_no_panel_however_small_the_true_ones_are():
    ear = {"kind": "probe", "points": [[1e-6, 0]], "fields": ["Ez", "Hx"]}
    runs = sweep(rod(1e-6, "si", monitor={"ear": ear}), vary={"object.rod.radius": [3e-7, 5e-7]})
    assert np.ptp(runs.table["results.energy"].values) > 0
    assert shown_results(drawn(runs, "sweep.png")) == ["ear.peak_Ez"]
    means = {"kind": "expectation", "observables": {"spread": "x^2"}}
    vary = {"initial.width": [0.9e-9, 1.1e-9]}
    runs = sweep(ELECTRON, {"monitor": {"means": means}}, vary=vary, output="electron")
    assert np.ptp(runs.table["results.means.x"].values) > 0
    assert {"means.spread", "means.energy"} <= set(shown := shown_results(drawn(runs, "sweep.png")))
    assert not set(shown) & {"means.x", "means.p", "means.norm", "norm", "energy", "tail_x"}
    norm = next(axes for axes in drawn(runs, "means.png").axes if axes.get_ylabel() == "norm")
    assert np.ptp(norm.get_ylim()) > 0.05


def test_a_sweep_in_which_nothing_varies_says_so():
    figure = drawn(sweep(DRUM, vary={"run.checkpoint_every": ["1h", "2h"]}), "sweep.png")
    assert not shown_results(figure) and "energy" in figure.get_supxlabel()


def read_off(axis):
    """The values that a reader takes from the ticks and the label."""
    powers = {"µm": 1e-6, "×10⁻⁹": 1e-9, "×10⁻²⁴": 1e-24, "×10³³": 1e33, "fs": 1e-15, "×10⁶": 1e6}
    power = powers[axis.get_label_text().rpartition("(")[2].removesuffix(")")]
    return [float(text.get_text().replace("−", "-")) * power for text in axis.get_ticklabels()]


def test_the_ticks_and_labels_of_si_axes_give_the_true_values():
    phase_space = drawn(run(ELECTRON, {"monitor": {"end": snapshot()}}, output="electron"), "end.W.png")
    monitors = {"ear": {"kind": "probe", "points": [[1e-6, 0]], "fields": ["Ez"]}, "near": near(wavelengths=1.5e-6)}
    light = pictures(run(rod(1e-6, "si", monitor=monitors)), geometry=False)
    field, trace = light["near.Ez.png"](), light["ear.png"]()
    for figure in (phase_space, field, trace):
        figure.draw_without_rendering()
        for axis in (figure.axes[0].xaxis, figure.axes[0].yaxis, figure.axes[-1].yaxis):
            assert read_off(axis) == pytest.approx(axis.get_ticklocs(), rel=1e-6, abs=1e-40)


@pytest.mark.parametrize("solver", ["maxwell", "shallow_water", "wave", "wigner"])
def test_every_example_is_drawn_before_and_after_its_run(capsys, full, solver):
    if not full:
        pytest.skip("it needs --full")
    for path in (EXAMPLES / solver).glob("*.toml"):
        result = run(path)
        assert main([str(path)]) == main([str(result.folder)]) == 0
        assert capsys.readouterr().err == ""
        assert {picture.name.split(".")[0] for picture in (result.folder / "pictures").iterdir()} >= set(result)
