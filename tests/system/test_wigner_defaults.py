"""What the Wigner solver takes by default: its oscillator, cold states, other grids, survivors and homodyne fits."""

import math
import re
import tomllib

import h5py
import numpy as np
import pytest

from harness import expectation, snapshot, wigner

MEANS = {"means": expectation()}


def test_loss_the_default_state_and_husimi_refer_to_the_oscillator_of_h(anywhere):
    """m = 2 and ω = 3, so the vacuum has a variance of ħ / 12 in x."""
    monitors = {"means": expectation(), "last": snapshot(fields="husimi")}
    tables = {"system": {"mass": 2, "hbar": 0.6}, "environment": {"photon_loss": 0.8}, "monitor": monitors}
    result = anywhere.run(wigner([3, 16], 64, "9 * x^2", 2, 0.005, initial={"center": [0.5, 0]}, **tables))
    assert result.read("means", "energy")[-1] == pytest.approx(0.9 + 2.25 * np.exp(-1.6), rel=2e-4)
    assert result.read("means", "purity") == pytest.approx(1, abs=1e-4)
    x, p = np.meshgrid(result.read("last", "x"), result.read("last", "p"))
    coherent = np.exp(-((x - 0.5) ** 2) / 0.2 - p**2 / 7.2) / (2 * np.pi * 0.6)
    assert result.read("last", "husimi")[0] == pytest.approx(coherent, abs=1e-9)
    assert result.summary["warnings"] == []


@pytest.mark.parametrize(
    ("system", "m_omega"),
    [
        ({"potential": "8 * (1 - exp(-(x - 1) / 2))^2"}, 2),
        ({"potential": "-4 * cos(x / 2) - x"}, 0.75**0.25),
        ({"potential": "2 * x^2 + 0.1 * x^4 - 3 * x * cos(2 * t)"}, 2),
        ({"potential": "2 * x^2 * (1 + 0.3 * cos(4 * t))"}, 2),
        ({"potential": "x^2 * (1 + cos(0.01 * t))"}, 2),
        ({"potential": "2 * (x - t)^2 * (1 + t)"}, 2),
        ({"potential": "(x^2 - 4)^2 / 8"}, 2),
        ({"potential": "-3 * x^2", "kinetic": "-3 * p^2"}, 1),
        ({"potential": "x^2 / 2", "kinetic": "sqrt(16 + p^2)"}, 2),
        ({"potential": {"file": "well.txt"}}, 2),
    ],
    ids=str,
)
def test_the_oscillator_is_that_at_the_minimum_of_the_undriven_h(undula, system, m_omega):
    (undula.directory / "well.txt").write_text("".join(f"{x} {2 * (x - 1) ** 2}\n" for x in range(-20, 21)))
    resolved = (undula.run(wigner([7, 8], 64, 0, system=system)).folder / "input.toml").read_text()
    assert tomllib.loads(resolved)["system"]["vacuum_width"] == pytest.approx([(2 * m_omega) ** -0.5], rel=1e-9)


def test_each_of_two_modes_has_its_own_oscillator(undula):
    monitors = {"means": expectation(observables={"a": "x1^2", "b": "x2^2"})}
    case = wigner([5, 3.5, 5, 7], 24, "x1^2 / 2 + 2 * x2^2 + 0.3 * x1 * x2 + 0.1 * x1^4 + 0.1 * x2^4", monitor=monitors)
    means = undula.run(case).results["means"]
    assert [means["a"], means["b"]] == pytest.approx([0.5, 0.25], abs=1e-8)


@pytest.mark.parametrize("potential", [0, "x", "x^4", "x^4 + 1e-4 * x^2", "abs(x)", "-x^2", "(x^2 - 4)^2 / 8 + x / 2"])
def test_without_an_oscillator_the_width_is_required(undula, potential):
    case = wigner([8, 8], 64, potential)
    assert "initial.width" in undula.refuse(case)


def test_loss_and_husimi_need_a_vacuum_where_h_has_none(undula):
    case = wigner([8, 8], 64, 0, initial={"width": 0.7})
    undula.run(case)
    for use in ("environment.photon_loss=0.1", "monitor.q={kind='snapshot', fields='husimi'}"):
        assert "system.vacuum_width" in undula.refuse(case, use)
        undula.run(case, use, "system.vacuum_width=0.7")


def test_loss_in_a_well_that_is_not_at_the_origin_is_questioned(undula):
    case = wigner([8, 8], 64, "x^2 / 2 - 2 * x", environment={"photon_loss": 0.1})
    assert undula.run(case).summary["warnings"] == []
    assert "the well of V is at 2" in undula.run(case, "system.potential=(x - 2)^2 / 2").err
    assert "several wells" in undula.refuse(case, "system.potential=(x^2 - 4)^2 / 8")


@pytest.mark.parametrize(("order", "step", "end"), [(2, 0.1, 20), (4, 0.25, 250)])
def test_a_long_step_is_told_its_error(undula, order, step, end):
    tables = {"system": {"kinetic": "2 * p^2"}, "scheme": {"order": order}, "initial": {"center": [1, 0]}}
    result = undula.run(wigner([8, 8], 48, "2 * x^2", end, step, monitor=MEANS, **tables))
    means = result.results["means"]
    lag = abs(np.angle((means["x"] + 1j * means["p"]) * np.exp(4j * end)))
    assert float(re.search(r"about (\S+) radians", result.err)[1]) == pytest.approx(lag, rel=0.2)


def levels_of(potential, reach=8, count=240):
    """Energies by a sinc basis."""
    x, dx = np.linspace(-reach, reach, count, retstep=True)
    apart = np.subtract.outer(np.arange(count), np.arange(count))
    kinetic = np.where(apart == 0, np.pi**2 / 6, (-1.0) ** apart / np.maximum(apart**2, 1)) / dx**2
    return np.linalg.eigvalsh(kinetic + np.diag(potential(x)))


def cooled(runner, potential, **initial):
    case = wigner([8, 9], [96, 160], potential, scheme={"order": 4}, initial={"step": 0.05} | initial, monitor=MEANS)
    return runner.run(case, timeout=120)


@pytest.mark.parametrize("depth", [0.8, 1.1, 1.6])
def test_the_ground_state_of_a_double_well_is_pure_and_even(anywhere, depth):
    """The two lowest levels are from 10⁻³ to less than 10⁻¹² apart."""
    exact = levels_of(lambda x: 0.05 * x**4 - depth * x**2)[0]
    for initial in ({"kind": "ground"}, {"kind": "excited", "level": 0}):
        means = cooled(anywhere, f"0.05 * x^4 - {depth} * x^2", **initial).results["means"]
        assert [means["energy"], means["purity"], means["x"]] == pytest.approx([exact, 1, 0], abs=1e-5)


def test_the_ground_state_of_many_wells_and_of_a_tiny_step_is_found(undula):
    exact = levels_of(lambda x: 15 * np.cos(4 * x) + (x / 6) ** 12)[0]
    case = wigner([9, 24], [256, 384], "15 * cos(4 * x) + (x / 6)^12", scheme={"order": 4})
    found = undula.run(case | {"initial": {"kind": "ground", "step": 0.005}}, timeout=120).results
    assert found["energy"] == pytest.approx(exact, abs=1e-7)
    assert cooled(undula, "x^2 / 2", kind="ground", step=1e-6).results["energy"] == pytest.approx(0.5, abs=1e-9)


def test_very_cold_states_of_a_double_well_are_summed_from_levels(anywhere):
    well, levels = "0.05 * x^4 - 0.9 * x^2", levels_of(lambda x: 0.05 * x**4 - 0.9 * x**2)
    above = levels - levels[0]
    result = cooled(anywhere, well, kind="gibbs", beta=[2, 1e4, 1e6])
    weights = np.exp(-np.outer([2, 1e4, 1e6], above))
    assert result.read("states", "purity") == pytest.approx((weights**2).sum(1) / weights.sum(1) ** 2, abs=1e-5)
    assert result.read("states", "log_partition") == pytest.approx(
        np.log(weights.sum(1)) - np.array([2, 1e4, 1e6]) * levels[0], rel=1e-7
    )
    for kind, sign, beta in (("bose", -1, 2), ("fermi", 1, 2), ("bose", -1, 500)):
        found = cooled(anywhere, well, kind=kind, beta=beta, chemical_potential=levels[0] - 1e-3).results
        filling = 1 / (np.exp(np.minimum(beta * (above + 1e-3), 700)) + sign)
        assert found["particles"] == pytest.approx(filling.sum(), rel=1e-4)
        assert found["energy"] == pytest.approx(filling @ levels / filling.sum(), abs=1e-5)


def test_a_warm_state_that_is_too_many_steps_away_is_refused(undula):
    case = wigner([8, 8], 64, "x^2 / 2", initial={"kind": "gibbs", "beta": 0.7, "step": 1e-6})
    assert "raise initial.step" in undula.refuse(case, timeout=120)


def cat(x, p):
    """With its middle at (0.5, −0.3)."""
    x, p = np.meshgrid(x - 0.5, p + 0.3)
    blobs = np.exp(-((x - 2) ** 2)) + np.exp(-((x + 2) ** 2)) + 2 * np.exp(-(x**2)) * np.cos(4 * p)
    return blobs * np.exp(-(p**2)) / (2 * np.pi * (1 + np.exp(-4)))


def handed(runner, file, cells=(80, 90), **options):
    case = wigner([9, 8], cells, 0, initial={"kind": "function", "W": file}, monitor={"last": snapshot()})
    result = runner.run(case, **options)
    error = np.abs(result.read("last", "W")[0] - cat(result.read("last", "x"), result.read("last", "p"))).max()
    return error, result


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_function_on_another_grid_is_resampled_spectrally(anywhere, ranks):
    """The file's box is smaller than the mesh in x, and its p falls."""
    x, p = np.linspace(-7.5, 8, 60), np.linspace(9, -9, 101)
    with h5py.File(anywhere.directory / "w.h5", "w") as file:
        file["x"], file["p"], file["W"] = x, p, cat(x, p).T
        for n, name in enumerate("xp"):
            file["W"].dims[n].attach_scale(file[name])
    error, result = handed(anywhere, {"file": "w.h5"}, ranks=ranks)
    assert error < 1e-10
    assert result.summary["warnings"] == []
    assert anywhere.run(result.folder / "input.toml").results["purity"] == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("counts", [(80, 90), (81, 91), (70, 120)])
@pytest.mark.parametrize(("endpoint", "scale"), [(True, 1), (False, 1), (True, 5)])
def test_a_bare_array_includes_the_upper_corner_unless_its_norm_says_otherwise(undula, counts, endpoint, scale):
    x, p = np.linspace(-9, 9, counts[0], endpoint), np.linspace(-8, 8, counts[1], endpoint)
    np.save(undula.directory / "w.npy", scale * cat(x, p))
    error, result = handed(undula, {"file": "w.npy"})
    assert error < 1e-10
    assert ("both included" in result.err) == (scale != 1)


def test_a_bare_array_of_another_box_is_questioned(undula):
    np.save(undula.directory / "w.npy", cat(np.linspace(-7.5, 7.5, 100), np.linspace(-8, 8, 100)))
    assert "its integral is 1.2 and not 1" in handed(undula, {"file": "w.npy"})[1].err


def test_a_tail_is_blamed_on_a_cut_array_or_a_jump_where_there_is_one(undula):
    np.save(undula.directory / "w.npy", cat(np.linspace(-4.5, 5.5, 101), np.linspace(-8, 8, 161)))
    assert "or cut it off" in handed(undula, {"file": "w.npy", "origin": [-4.5, -8], "spacing": 0.1})[1].err
    case = wigner([10, 6], 64, 0, 0.5, 0.05, initial={"width": 1}, scheme={"tail_limit": 1})
    for key in ("system.absorber", "system.potential"):
        assert f"if {key} jumps" in undula.run(case, f"{key}=2 * (x > 1)").err


def test_a_gaussian_outside_the_box_is_told_its_key(undula):
    case = wigner([(0, 8), 12], 64, "4 * (x - 4)^2")
    assert "set initial.center" in undula.refuse(case)
    assert undula.run(case, "initial.center=[4, 0]").results["energy"] == pytest.approx(2**0.5)


def test_a_snapshot_of_two_modes_goes_on_on_another_mesh(undula):
    state = {"center": [0.5, -0.3, 0, 0.2], "width": [0.7, 0.75]}
    first = undula.run(wigner([5] * 4, [26, 27, 28, 29], 0, initial=state, monitor={"last": snapshot()}))
    case = wigner([5.5, 5, (-5, 6), 5], [30, 26, 29, 25], 0, monitor={"last": snapshot()})
    found = undula.run(case | {"initial": {"kind": "function", "W": {"file": first.folder / "last.h5"}}})
    assert np.abs(found.read("last", "W") - undula.run(case | {"initial": state}).read("last", "W")).max() < 1e-8


def test_means_and_purity_describe_what_survives_an_absorber(anywhere):
    """With H = 0, ψ is multiplied by exp(−Γt)."""
    monitors = {"means": expectation(observables={"x2": "x^2", "p2": "p^2"})}
    tables = {"system": {"kinetic": 0, "absorber": "0.25 * (x - 2)^2 + 1"}, "initial": {"center": [0, 1], "width": 1}}
    result = anywhere.run(wigner([9, 8], 96, "0.5", 1, 0.5, monitor=monitors, **tables))
    expected = {"norm": np.exp(-3) / 2**0.5, "energy": 0.5, "purity": 1, "x": 1, "p": 1, "x2": 1.5, "p2": 1.5}
    assert result.results["means"] == pytest.approx(expected, abs=1e-9)
    assert [result.results["purity"], result.results["energy_drift"]] == pytest.approx([1, 0], abs=1e-9)


def test_a_second_coordinate_is_a_taken_name_only_with_two_modes(undula):
    case = wigner([6, 6], 32, "x2 * x^2", parameters={"x2": 0.5, "p2": 1})
    assert undula.run(case).results["energy"] == pytest.approx(0.5)
    pair = wigner([5] * 4, 24, "x1^2 + x2^2", monitor={"means": expectation(observables={"x2": "x1^2"})})
    assert "Undula's own columns" in undula.refuse(pair)


def gaussian_shots(runner, count, variances, step=1e-5, **initial):
    random = np.random.default_rng(count)
    angles = random.uniform(0, np.pi, count)
    values = random.normal(0, np.sqrt(variances[0] * np.cos(angles) ** 2 + variances[1] * np.sin(angles) ** 2))
    np.savetxt(runner.directory / "shots.txt", np.column_stack([angles, np.round(values / step) * step]), "%.5f")
    return wigner([12, 12], 128, 0, initial={"kind": "homodyne", "file": "shots.txt"} | initial)


@pytest.mark.parametrize(
    ("count", "variances", "step"), [(300, (0.5, 0.5), 1e-5), (30000, (0.5, 0.5), 0.05), (20000, (0.1, 2.5), 1e-5)]
)
def test_a_homodyne_fit_reports_its_quality(undula, count, variances, step):
    result = undula.run(gaussian_shots(undula, count, variances, step))
    assert result.results["homodyne_chi_squared"] < 1.5
    spread = (np.sqrt(variances[0]) + np.sqrt(variances[1])) / 2
    entropy = np.log(spread * np.sqrt(2 * np.pi * np.e))
    assert result.results["homodyne_log_likelihood"] == pytest.approx(-entropy, abs=2.5 / np.sqrt(count))
    assert "homodyne" not in result.err


@pytest.mark.parametrize(
    ("count", "variances", "efficiency"), [(500, (0.25, 0.25), 1), (5000, (0.15, 0.6), 1), (5000, (0.125, 2), 0.5)]
)
def test_homodyne_data_that_no_state_gives_are_refused(undula, count, variances, efficiency):
    """Too narrow; against the uncertainty relation; and more squeezed than so poor a detector can see."""
    assert "no quantum state" in undula.refuse(gaussian_shots(undula, count, variances, efficiency=efficiency))


def test_a_homodyne_fit_that_was_cut_short_is_only_doubted(undula):
    assert "raise initial.photons" in undula.run(gaussian_shots(undula, 2000, (0.125, 2), photons=2)).err


@pytest.mark.parametrize(("frame", "ranks"), [("fixed", 1), ("fixed", 3), ("follow", 1)])
def test_means_that_jump_or_kink_are_integrated_between_the_cells(anywhere, frame, ranks):
    exact = {
        "x > 0": 0.5,
        "abs(x) > 1": math.erfc(1),
        "abs(p)": np.pi**-0.5,
        "x > 3 * t": math.erfc(0.3) / 2,
        "x^2 + p^2 < 1": 1 - np.exp(-1),
        "x > 0 and p > 1": math.erfc(1) / 4,
    }
    monitor = expectation(every=0.1, observables={f"f{n}": formula for n, formula in enumerate(exact)})
    case = wigner([6, 6], 48, "x^2 / 2", 0.1, 0.01, initial={"center": [0, 0]}, monitor={"e": monitor})
    found = anywhere.run(case, f"mesh.frame={frame}", ranks=ranks).results["e"]
    errors = [found[f"f{n}"] - value for n, value in enumerate(exact.values())]
    assert np.abs(errors).max() < (1e-4 if frame == "fixed" else 1e-3)
