"""Ranks and pass depths change no bit of the Maxwell solver's fields."""

import numpy as np
import pytest

from harness import dipole, maxwell, probe, pulse, relative_error, snapshot

COMPONENTS = ["Ex", "Ey", "Ez", "Hx", "Hy", "Hz"]
LAYER = {"kind": "pml", "cells": 5}
BOUNDARIES = {
    "layers": {"all": LAYER},
    "walls": {
        "x": "pec",
        "y_lower": "pmc",
        "y_upper": "pec",
        "z_lower": {"kind": "absorber", "cells": 5},
        "z_upper": "pmc",
    },
    "bloch": {"x": {"kind": "bloch", "k": 0.013}, "y": "periodic", "z": LAYER},
}


def lively_case(size, sides, precision="single"):
    """Fields everywhere, with sources, monitors and interfaces on the middle planes, where ranks meet."""
    size = np.array(size)
    middle = (size + 1) // 2
    places = [middle, middle - 0.4, [0.2, 0.3, 3], size - [0.3, 0.1, 2]]
    if sides == "bloch":
        light = {"position": size[2] - 3, "direction": "-z", "polarization": [1, 0.5, 0]}
    else:
        light = {"lower": [3, 3, 3], "upper": size - 3, "direction": "+y", "polarization": "z"}
    signal = {"kind": "pulse", "band": [0.03, 0.09], "delay": 6}
    case = maxwell(
        [0, 0, 0],
        size,
        1,
        45 * 0.4,
        run={"precision": precision},
        boundary=BOUNDARIES[sides],
        material={
            "glass": {"permittivity": [4, 5, 6]},
            "lens": {"permittivity": "2 + sin(x / 3) * cos(z / 2)"},
            "metal": {"drude": [{"frequency": 0.1, "damping": 0.01}], "conductivity": 0.1},
            "ferrite": {"permeability": 2},
        },
        object=[
            {"shape": "box", "lower": [6, 6, 6], "upper": middle, "material": "lens"},
            {"shape": "sphere", "center": middle + 0.3, "radius": min(size) / 2 - 7, "material": "glass"},
            {"shape": "cylinder", "center": np.add(middle, [0, 3, 0]), "radius": 2.2, "height": 5, "material": "metal"},
            {
                "shape": "box",
                "lower": middle - 3,
                "upper": np.add(middle, [1, 0, 1]),
                "rotation": 20,
                "material": "ferrite",
            },
            {"shape": "sphere", "center": np.add(middle, [3, -3, 2]), "radius": 1.5, "material": "pec"},
        ],
        initial={"Ex": "sin(x / 2 + y / 3 + z / 4)", "Ez": "cos(x / 5 - z / 3)", "Hy": "sin(y / 2 + z)"},
        source={
            "light": {"kind": "plane_wave", "signal": signal} | light,
            **{f"e{n}": dipole(place, [1, 2, 3], signal) for n, place in enumerate(places)},
            **{f"h{n}": dipole(place, [3, 2, 1], pulse(0.1, 0.3), type="magnetic") for n, place in enumerate(places)},
        },
        monitor={
            "field": snapshot(every=22 * 0.4),
            "traces": probe(places),
            "part": {"kind": "frequency_field", "lower": middle - 2, "upper": middle + 2, "frequencies": [0.04, 0.06]},
            "flux": {"kind": "flux", "lower": [0, 2.3, 2], "upper": middle, "frequencies": [0.04, 0.06]},
        },
    )
    case["time"]["step"] = 0.4
    case["mesh"]["zone"] = [{"axis": "y", "lower": 5, "upper": 8, "spacing": 0.8}] if sides == "walls" else []
    return case


def without_spectra(case):
    """Spectra of initial fields would pause the run at every step, which leaves no room for a pass."""
    return case | {"monitor": {name: case["monitor"][name] for name in ("field", "traces")}}


def scattered_case(size, sides, precision):
    """Most rows have no feature, so a CPU runs them ahead, and a GPU streams through the layers."""
    case = without_spectra(lively_case(size, "layers", precision))
    case["boundary"] = sides
    case["object"][0]["lower"] = np.subtract(case["object"][0]["upper"], 5)
    case["object"][1]["radius"] = 5
    del case["source"]["light"]
    return case


def fingerprint(result):
    arrays = [result.read(monitor, name) for monitor in ("field", "traces") for name in [*COMPONENTS, "permittivity"]]
    assert all(np.isfinite(array).all() and array.any() for array in arrays)
    return [hash(array.tobytes()) for array in arrays] + [result.summary["results"]["energy"]]


def assert_same(result, expected):
    assert fingerprint(result) == fingerprint(expected)
    assert result.read("flux", "flux") == pytest.approx(expected.read("flux", "flux"), rel=1e-10)
    assert relative_error(result.read_complex("part", "Hy"), expected.read_complex("part", "Hy")) < 1e-13


@pytest.mark.parametrize("sides", BOUNDARIES)
def test_any_rank_count_gives_the_same_bits(anywhere, sides):
    case = lively_case([27, 25, 23], sides)
    alone = anywhere.run(case, env={"OMP_NUM_THREADS": "1"})
    for split in ([1, 1, 1], [2, 1, 1], [1, 3, 1], [1, 2, 2], [7, 1, 1]):
        assert_same(anywhere.run(case, f"run.split={split}", ranks=np.prod(split)), alone)


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("sides", BOUNDARIES)
def test_gpu_passes_give_the_same_bits_as_plain_steps(on_gpu, sides, precision):
    """The mesh is large enough that most cells of each rank are quiet."""
    case = without_spectra(lively_case([291, 217, 203], sides, precision))
    plain = on_gpu.run(case, "run.pass_depth=1")
    assert plain.kernels == {"plain": 1}
    for ranks in (1, 2, 3, 7) if precision == "single" and sides != "walls" else (1,):
        result = on_gpu.run(case, ranks=ranks)
        assert result.kernels["streaming"] > 0.3
        assert fingerprint(result) == fingerprint(plain)


def test_gpu_passes_between_the_pauses_of_spectra_give_the_same_sums(on_gpu):
    case = lively_case([291, 217, 203], "layers") | {"initial": {}}
    case["time"]["end"] = 200 * 0.4
    case["source"] = {name: source | {"signal": pulse(0.02, 0.05)} for name, source in case["source"].items()}
    result = on_gpu.run(case)
    assert result.kernels["streaming"] > 0.3
    assert_same(result, on_gpu.run(case, "run.pass_depth=1"))


@pytest.mark.parametrize(
    ("sides", "precision"),
    [
        ({"all": LAYER}, "single"),
        ({"all": {"cells": 9}, "y_upper": "pmc", "z_lower": "pec"}, "double"),
        ({"x": {"cells": 26}, "y": {"kind": "bloch", "k": 0.013}, "z": {"kind": "absorber", "cells": 4}}, "single"),
    ],
    ids=["layers", "walls", "bloch"],
)
def test_passes_round_scattered_features_give_the_same_bits_as_plain_steps(anywhere, sides, precision):
    case = scattered_case([83, 61, 57] if anywhere.device == "cpu" else [283, 101, 97], sides, precision)
    plain = fingerprint(anywhere.run(case, "run.pass_depth=1"))
    for words, ranks in [([], 1), (["run.pass_depth=3", "run.split=[1,2,1]"], 2), (["run.split=[1,1,2]"], 2)]:
        result = anywhere.run(case, *words, ranks=ranks)
        if anywhere.device == "gpu":
            assert result.kernels["streaming"] > 0.2
        else:  # Rows run ahead only between absorbing layers.
            assert result.kernels.keys() == {"cpu_rows", "cpu_rows_ahead"}
        assert fingerprint(result) == plain


def crowded_case(sides, precision):
    """Pillars and spheres on a slab, with a source and probes among them."""
    case = scattered_case([252, 112, 95], sides, precision)
    pillar = {"shape": "cylinder", "center": [7, 7, 40], "radius": 4.4, "height": 34, "material": "glass"}
    ball = {"shape": "sphere", "center": [14.3, 13.8, 58], "radius": 4.9, "material": "glass"}
    lattice = {"repeat": {"count": [18, 8, 1], "spacing": [14, 14, 0]}}
    slab = {"shape": "box", "lower": [-9, -9, -9], "upper": [270, 130, 23], "material": "slab"}
    case["material"]["slab"] = {"permittivity": 2, "debye": [{"strength": 2, "time": 3}]}
    case["object"] = [slab, pillar | lattice, ball | lattice]
    return case


@pytest.mark.parametrize(
    ("sides", "precision"),
    [
        ({"all": "periodic", "z": LAYER}, "single"),
        ({"all": LAYER, "y_upper": "pmc"}, "double"),
        (BOUNDARIES["bloch"], "single"),
    ],
    ids=["periodic", "layers", "bloch"],
)
def test_a_layer_of_smoothed_interfaces_is_streamed_with_the_bits_of_plain_steps(on_gpu, sides, precision):
    case = crowded_case(sides, precision)
    plain = fingerprint(on_gpu.run(case, "run.pass_depth=1"))
    for split in ([1, 1, 1], [2, 1, 1], [1, 1, 2], [1, 3, 1]) if precision == "single" else ([1, 1, 1],):
        result = on_gpu.run(case, f"run.split={split}", ranks=np.prod(split))
        assert result.kernels["streaming_with_interfaces"] > 0.1
        assert fingerprint(result) == plain, split


def test_a_card_without_room_for_interfaces_leaves_them_to_the_lists(on_gpu):
    case = crowded_case({"all": "periodic", "z": LAYER}, "single")
    case["mesh"]["upper"][2] = 160
    result = on_gpu.run(case, env={"UNDULA_TEST_SHARED_BYTES": "101376"})
    assert result.kernels.keys() == {"streaming_with_poles", "plain_with_poles"}
    assert fingerprint(result) == fingerprint(on_gpu.run(case, "run.pass_depth=1"))


def test_the_planes_of_a_prism_have_the_bits_that_each_would_have_alone(undula):
    """A permittivity that is a formula is smoothed in every plane."""
    case = scattered_case([23, 21, 29], {"all": LAYER}, "double")
    pillar = {"shape": "cylinder", "center": [11.2, 9.9, 14.3], "radius": 5.4, "height": 19, "material": "glass"}
    case["object"] = [pillar]
    once, each = (undula.run(case, f"material.glass.permittivity={value}") for value in ("4", "'4 + (x > 99)'"))
    assert fingerprint(once) == fingerprint(each)


@pytest.mark.parametrize("filling", [{}, {"debye": [{"strength": 2, "time": 3}]}], ids=["glass", "poles"])
@pytest.mark.parametrize(("electric", "magnetic"), [([1, 2, 0], "z"), ("z", [2, 1, 0]), ("z", "z")])
def test_a_plane_advances_only_the_polarisation_that_is_excited(anywhere, electric, magnetic, filling):
    signal = pulse(0.1, 0.3)
    case = maxwell(
        [0, 0],
        [43, 31],
        1,
        60,
        boundary={"x": LAYER, "y": {"kind": "bloch", "k": 0.01} if filling else LAYER},
        material={"glass": {"permittivity": 3} | filling},
        object=[{"shape": "sphere", "center": [20, 14], "radius": 9.3, "material": "glass"}],
        source={"e": dipole([5.2, 7], electric, signal), "h": dipole([36, 22.4], magnetic, signal, type="magnetic")},
        monitor={"field": snapshot()},
    )
    plain = anywhere.run(case, "run.pass_depth=1")
    for ranks in (1, 2) if anywhere.device == "cpu" else (1,):
        result = anywhere.run(case, ranks=ranks)
        assert ["polarised" in name for name in result.kernels] == [electric != magnetic]
        assert sum(result.read("field", name).any() for name in COMPONENTS) == (3 if electric != magnetic else 6)
        assert all(np.array_equal(result.read("field", name), plain.read("field", name)) for name in COMPONENTS)


def test_a_run_that_pauses_at_every_step_reports_no_pass(undula):
    case = maxwell([0, 0, 0], [12] * 3, 1, 18, initial={"Ex": "sin(x / 2 + y / 3 + z / 4)"})
    assert undula.run(case).kernels["cpu_rows_ahead"] > 0.5
    spectrum = "monitor.part={kind = 'frequency_field', frequencies = [0.04]}"
    assert undula.run(case, spectrum).kernels == {"cpu_rows": 1}


def test_a_mesh_of_over_2_to_the_31_cells_runs_in_place_on_an_80_gb_gpu(on_gpu, full):
    """Its last corner, where offsets are largest, against a small mesh with the same corner."""
    if not full:
        pytest.skip("this takes 70 GB; pass --full")
    tables = {
        "material": {"glass": {"index": 2}},
        "object": [{"shape": "box", "lower": [1270] * 3, "upper": [1285] * 3, "material": "glass"}],
        "source": {"s": dipole([1290, 1291, 1292], [1, 2, 3], {"kind": "ricker", "frequency": 0.02, "delay": 20})},
        "monitor": {"p": probe([[1280, 1281, 1282], [1299, 1298, 1300]], fields=COMPONENTS)},
    }
    large, small = (on_gpu.run(maxwell([n] * 3, [1300] * 3, 1, 60, **tables), "time.step=0.5") for n in (0, 1100))
    summary = large.summary
    print(f"figure: 1300³: {summary['memory']}, {summary['cell_updates_per_second'] / 1e9:.1f} Gcell/s")
    assert summary["cells"] > 2**31
    assert summary["memory"]["device_bytes"] <= 32 * 1300**3
    for name in COMPONENTS:
        assert large.read("p", name).any()
        assert np.array_equal(large.read("p", name), small.read("p", name))


def test_cpu_and_gpu_agree_to_rounding(undula, on_gpu):
    case = lively_case([27, 25, 23], "bloch", "double")
    assert relative_error(on_gpu.run(case).read("field", "Ez"), undula.run(case).read("field", "Ez")) < 1e-13


@pytest.mark.parametrize("width", [130, 1020, 1036])
def test_a_wide_mesh_in_double_precision_agrees_with_single(anywhere, width):
    """Long rows are padded, and the medium's must be padded as the fields' are."""
    rod = {"shape": "sphere", "center": [width - 9, 20], "radius": 6, "material": "glass"}
    case = maxwell([0, 0], [width, 40], 1, 20, boundary={"all": "periodic"}, initial={"Ez": "sin(pi * y / 20)"})
    case |= {"material": {"glass": {"permittivity": 4}}, "object": [rod], "monitor": {"field": snapshot()}}
    single, double = (anywhere.run(case, f"run.precision={each}").read("field", "Ez") for each in ("single", "double"))
    assert relative_error(double, single) < 1e-5
