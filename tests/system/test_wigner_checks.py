"""Every path through the Wigner solver gives one answer, and what it cannot answer it refuses."""

import numpy as np
import pytest

from harness import ROOT, expectation, probe, snapshot, wigner

PLANE = wigner(
    [(-7, 9), 9],
    [64, 128],
    "0.02 * x^4 + 0.2 * x^2 + 0.3 * x * sin(t)",
    1,
    0.05,
    scheme={"order": 4},
    environment={"diffusion": 0.01},
    initial={"kind": "gibbs", "beta": 2, "step": 0.1, "potential": "(x - 1)^2 / 2"},
    monitor={"last": snapshot(), "means": expectation(every=0.5, negativity="true")},
)
DAMPED = PLANE | {
    "mesh": PLANE["mesh"] | {"cells": [61, 75]},
    "scheme": {},
    "environment": {"photon_loss": 0.1, "friction": 0.05, "temperature": 1},
    "monitor": PLANE["monitor"] | {"point": probe([[1.1, 0.05]], fields=["W", "husimi"])},
}
PAIR = wigner(
    [5, (-5, 6), 5, 5],
    [24, 27, 25, 26],
    "x1^2 / 2 + 0.6 * x2^2 + 0.2 * x1 * x2 * cos(t)",
    0.3,
    0.1,
    system={"mass": [1, 1.2]},
    environment={"friction": [0, 0.05], "temperature": 1},
    initial={"center": [0.5, 0.5, 0, 0.3]},
    monitor={"last": snapshot(), "means": expectation()},
)
LARGE_PAIR = PAIR | {
    "mesh": PAIR["mesh"] | {"cells": 64},
    "monitor": {"last": snapshot(stride=3), "means": expectation()},
}
CASES = pytest.mark.parametrize("case", [PLANE, DAMPED, PAIR], ids=["plane", "damped", "pair"])


def require_agreement(name, found, expected, tolerance=1e-12):
    exact = expected.read("last", "W")
    difference = np.abs(found.read("last", "W") - exact).max() / exact.max()
    print(f"figure: agreement, {name}: {difference:.1e}")
    assert difference < tolerance
    for key, value in expected.results.items():
        assert found.results[key] == pytest.approx(value, abs=tolerance)


@CASES
def test_any_rank_count_agrees(anywhere, full, case):
    alone = anywhere.run(case)
    for ranks in (2, 3, 4) if full or case is PLANE else (3, 4) if case is DAMPED else (2, 3):
        require_agreement(f"{ranks} ranks, {anywhere.device}", anywhere.run(case, ranks=ranks), alone)


@CASES
def test_merged_halves_and_kept_tables_agree_with_the_textbook(anywhere, case):
    require_agreement(f"textbook, {anywhere.device}", anywhere.run(case), anywhere.run(case, "run.pass_depth=1"))


@CASES
def test_single_precision_agrees_to_its_rounding(anywhere, case):
    require_agreement(
        f"single, {anywhere.device}", anywhere.run(case, "run.precision=single"), anywhere.run(case), 3e-4
    )


@pytest.mark.parametrize("case", [PLANE, DAMPED, LARGE_PAIR], ids=["plane", "damped", "pair"])
def test_fused_kernels_cufft_and_the_cpu_agree(undula, on_gpu, case):
    fused = on_gpu.run(case)
    library = on_gpu.run(case, "scheme.transforms=library")
    assert all(name.startswith("library") for name in library.kernels)
    assert fused.kernels["fused"] + fused.kernels.get("fused_shifted", 0) > 0.3
    require_agreement("cuFFT", library, fused)
    require_agreement("CPU", undula.run(case), fused)
    if case is LARGE_PAIR:
        require_agreement("3 ranks, fused", on_gpu.run(case, ranks=3), fused)


@pytest.mark.parametrize("cells", [[64, 128], [1024, 256], [512, 2048]])
def test_the_fused_damper_agrees_with_cufft(on_gpu, cells):
    case = wigner([(-9, 8), (-7, 9)], cells, "x^2 / 2", 0.2, 0.02, environment={"photon_loss": 0.4, "occupation": 0.3})
    case |= {"initial": {"center": [1, 0.5]}, "monitor": {"last": snapshot()}}
    library = on_gpu.run(case, "scheme.transforms=library")
    for ranks in (1, 2, 3):
        fused = on_gpu.run(case, ranks=ranks)
        assert fused.kernels["fused_damper"] > 0.2
        require_agreement(f"damper, {ranks} ranks", fused, library)


@pytest.mark.parametrize(
    ("case", "steady", "drive", "is_uniform"),
    [
        (PLANE, "0.02 * x^4", "where(t < 0.5, x / 3, -x * t) + cos(t)", True),
        (DAMPED, "x^2 / 2", "(x - 1) * sin(t)", True),
        (PAIR, "x1^2 + x2^2", "(x1 * cos(t) - 2 * x2 * t) / 3", True),
        (PLANE, "0.02 * x^4", "x * x * sin(t) / 9", False),
    ],
)
def test_a_uniform_force_shifts_a_table_that_is_kept_and_changes_no_result(anywhere, case, steady, drive, is_uniform):
    """A function of the whole potential hides its terms."""
    shifted, tabulated = (
        anywhere.run(case, f"system.potential={each}")
        for each in (f"{steady} - ({drive})", f"max({steady} - ({drive}), -1e9)")
    )
    assert any(name.endswith("_shifted") for name in shifted.kernels) == is_uniform
    assert not any(name.endswith("_shifted") for name in tabulated.kernels)
    require_agreement("uniform force", shifted, tabulated)


def test_the_resolved_input_repeats_the_run(undula):
    first = undula.run(DAMPED, "system.kinetic=p^2 / 3")
    require_agreement("repeated", undula.run(first.folder / "input.toml"), first, 1e-15)


HARMONIC = wigner([8, 8], 64, "x^2 / 2", 1, 0.1)
GIBBS = "initial={kind='gibbs', beta=1, step=0.1}"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            ["system.potential=sqrt(x + 9)"],
            "system.potential: it is NaN or infinite at x = -14.0868; the method samples it",
        ),
        (["system.potential=1 / x"], "NaN or infinite at x = 0"),
        (["system.potential=x^2 * sqrt(0.6 - t)"], "t = 0.625"),
        (["system.kinetic=log(10 - p)"], "system.kinetic: it is NaN or infinite at p = "),
        (["system.potential=sqrt(abs(x))", "scheme.order=4"], "its derivative, which order 4 needs, is NaN"),
        (["system.absorber=x"], "system.absorber: it is negative"),
        (["system.potential=x * p"], "it depends on p, but may only depend on position"),
        (["system.kinetic=p^4", "scheme.order=4"], "order 4 needs a kinetic energy that is quadratic"),
        (["system.kinetic=abs(p)", "scheme.order=4"], "order 4 needs a kinetic energy that is quadratic"),
        (["system.kinetic=p^2 * t", "scheme.order=4"], "order 4 needs a kinetic energy that is quadratic"),
        (["system.kinetic=cos(p)", "environment.temperature=1"], "needs a mass"),
        (["system.mass=[1, 2]"], "it has 2 entries; expected 1"),
        (["initial.center=[6, 0]"], "edge of the box in x"),
        (["initial.center=[0, -6]"], "edge of the box in p"),
        (["initial.center=[100, 0]"], "the state does not fit the box"),
        (["mesh.cells=[20, 64]"], "raise mesh.cells along x"),
        (["mesh.cells=[64, 20]"], "raise mesh.cells along p"),
        (
            ["mesh.cells=[256, 64]", "initial={kind='wavefunction', real='exp(-x^2 / 2)', phase='16 * x'}"],
            "p has a mean of 16",
        ),
        ([GIBBS, "initial.beta=[0.1, 1]"], "at beta = 0.1, the state reaches the edge"),
        ([GIBBS, "initial.beta=1e9"], "steps away"),
        ([GIBBS, "initial.potential=-x^4"], "does not fit"),
        ([GIBBS, "monitor.states.kind=snapshot"], "choose another"),
        (["initial={kind='bose', beta=1, step=0.02, chemical_potential=0.501}"], "below the ground level, 0.5"),
        (["initial={kind='fermi', beta=1, step=0.02, chemical_potential=40}"], "below the ground level, 0.5"),
        (["initial={kind='ground', step=0.1}", "system.classical=true"], "has no levels"),
        (["monitor.a={kind='expectation', observables={energy='x'}}"], "one of Undula's own columns"),
        (["monitor.a={kind='expectation', observables={'a,b'='x'}}"], "letters, digits"),
        (["monitor.a={kind='snapshot', fields='W2'}"], "this mesh has one"),
        (["system.hbar=1e-34", "run.precision=single"], "use double precision"),
        (["system.potential={file='indexed.csv'}"], "head two of them x and V"),
        (["initial={kind='homodyne', file='shots.csv'}"], "set angle_unit"),
        (["initial={kind='ground', step=0.1}", "system.periodic=true"], "bands and no levels"),
        ([GIBBS, "system.potential=x^2 / 2 - 0.04 * x^3", "mesh.cells=[64, 256]"], "make V rise there"),
        (["mesh.cells=[4, 64]"], "each axis needs 8"),
        (["mesh.cells=3000000"], "too many for memory"),
        (["mesh.upper=[1, 1, 1]"], "this solver takes 2 (x, p) or 4"),
        (["boundary.all=pml"], "expected one of periodic"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_fault_is_named(undula, overrides, message):
    (undula.directory / "indexed.csv").write_text(",bond,energy\n" + "".join(f"{n},{9 * n},0\n" for n in range(5)))
    (undula.directory / "shots.csv").write_text("voltage,LO phase\n1,0\n0,3000\n")
    assert message in undula.refuse(HARMONIC, *overrides)


def test_ranks_refuse_together_and_check_finds_the_same(anywhere):
    assert "edge of the box in p" in anywhere.refuse(HARMONIC, "initial.center=[0, 6]", ranks=3)
    assert "cuts only its last axis" in anywhere.refuse(HARMONIC, "run.split=[2, 1]", ranks=2)
    assert (
        "edge of the box in p"
        in anywhere.call("check", anywhere.write(HARMONIC), "initial.center=[0, 6]", status=2).err
    )


def test_earlier_results_outlive_a_state_that_does_not_fit(undula):
    path = ROOT / "inputs/wigner/cat.toml"
    undula.call(path, "time.end=0", "run.device=cpu")
    undula.call(path, "mesh.cells=16", "run.device=cpu", "--overwrite", status=2)
    assert (undula.directory / "cat.out/summary.json").exists()


@pytest.mark.parametrize(
    ("potential", "cells", "tail", "advice"),
    [
        (0, [96, 256], "x", "apart along x"),
        ("-3 * x + 100 * max(x - 40, 0)", [96, 96], "p", "apart along p"),
        ("x^2 * t", [256, 256], "p", "apart along p"),
        (0, [96, 40], "theta", "raise mesh.cells along p"),
        ("x^2 * t / 4", [56, 256], "lambda", "raise mesh.cells along x"),
    ],
)
def test_a_run_that_outgrows_its_grid_warns_and_then_fails(anywhere, potential, cells, tail, advice):
    case = wigner([12, 6], cells, potential, 30, 0.005, initial={"width": 0.8})
    result = anywhere.run(case, "time.end=12", status=3)
    assert result.err.index("warning: ") < result.err.index("error: ")
    assert advice in result.errors[0]
    assert result.summary["status"] == "failed"
    assert any(advice in warning for warning in result.summary["warnings"])
    assert 1e-6 < result.read("diagnostics", f"tail_{tail}")[-1] < 1e-3
    assert result.read("diagnostics", "norm") == pytest.approx(1, abs=1e-11)


def test_a_lattice_is_excused_only_its_tail_in_x(undula):
    case = wigner([np.pi, 8], [64, 256], "1 - cos(x)", 5, 0.05, system={"periodic": "true"}, initial={"center": [0, 2]})
    result = undula.run(case)
    assert result.results["tail_x"] > 0.01
    assert "raise mesh.cells along p" in undula.run(case, "mesh.cells=64", status=3).errors[0]


def test_a_run_outlives_the_state_that_its_absorber_takes(undula):
    absorber = {"absorber": "where(abs(x) > 12, 0.01 * (abs(x) - 12)^4, 0)"}
    case = wigner([24, (-8, 10)], [256, 192], 0, 10, 0.05, system=absorber, initial={"center": [0, 4], "width": 1})
    assert undula.run(case).results["norm"] < 1e-5


def test_a_short_step_in_beta_still_settles_and_an_uneven_one_converges(undula):
    case = wigner([5, 5], 24, "x^2 / 2", initial={"kind": "ground", "step": 2e-4})
    assert undula.run(case, "run.precision=single").results["energy"] == pytest.approx(0.5, abs=2e-3)
    words = [GIBBS, "initial.step=0.4", "time.end=0", "--refine", "time", "--result", "log_partition"]
    undula.run(HARMONIC, *words, "--expect-order", 2.15, "--levels", 3, command="converge")


def test_doubtful_physics_gets_a_warning(undula):
    assert "not of Lindblad form" in undula.run(HARMONIC, "environment.friction=0.05").err
    assert "nothing without friction" in undula.run(HARMONIC, "environment.temperature=1").err
    assert "nothing without photon_loss" in undula.run(HARMONIC, "environment.occupation=1").err
    classical = ["system.classical=true", "initial.width=0.8"]
    assert "passes through any jump" in undula.run(HARMONIC, *classical, "system.potential=x > 1").err
    assert "jump" not in undula.run(HARMONIC, *classical, "system.potential=x * (t > 0.5)").err
    assert "which no quantum state has" in undula.run(HARMONIC, "initial.momentum_width=0.6").err
