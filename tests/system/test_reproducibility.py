"""Ranks, splits, threads and pass depths change no bit of the results."""

import numpy as np
import pytest

from harness import point, probe, relative_error, ricker, snapshot, wave

BOUNDARIES = {
    "layers": {"all": {"kind": "pml", "cells": 9}},
    "mixed": {"x": "periodic", "y_lower": "dirichlet", "y_upper": {"kind": "pml", "cells": 9}},
    "walls": {"x_lower": "neumann", "x_upper": "dirichlet", "y_lower": "dirichlet", "y_upper": "neumann"},
    "wall and layer": {"x_lower": {"kind": "pml", "cells": 9}, "x_upper": "neumann", "y": "periodic"},
}


def cuts(cells, boundary, axis, parts):
    """The first node of each rank but the first, along an axis split into `parts`."""
    ends = [boundary.get(f"{axis}_{end}", boundary.get(axis, boundary.get("all"))) for end in ("lower", "upper")]
    below, above = (end["cells"] if isinstance(end, dict) else 0 for end in ends)
    nodes = below + cells + above + (ends[0] != "periodic")
    return [min(max(nodes * n // parts - below, 0), cells) for n in range(1, parts)]


def lively_case(nx, ny, sides, order, precision="single"):
    """Waves everywhere, with sources and receivers on and beside the corners and faces of every split, and of walls."""
    boundary = BOUNDARIES[sides]
    places = [[0.3, 1.4], [nx - 0.5, ny - 2.25], [nx, 3]]
    for parts in (2, 3, 7):
        x, y = cuts(nx, boundary, "x", parts)[0], cuts(ny, boundary, "y", parts)[-1]
        places += [[x, y], [max(x - 0.5, 0), max(y - 0.3, 0)]]
    return wave(
        mesh={"lower": [0, 0], "upper": [nx, ny], "spacing": 1},
        time={"end": 59 * 0.25, "step": 0.25},
        run={"precision": precision},
        scheme={"order": order},
        medium={"speed": "1.5 + 0.4 * sin(x / 3) * cos(y / 5)"},
        boundary=boundary,
        initial={"u": "sin(x / 2 + y / 3)", "u_t": "cos(x / 5) / 3"},
        exact={"u": "x"},
        source={f"s{n}": point(place, ricker(0.1 + n / 100, delay=3)) for n, place in enumerate(places)},
        monitor={
            "field": snapshot(every=29 * 0.25),
            "part": snapshot(lower=[1, 2], upper=[nx / 2 + 3, ny / 2 + 3], stride=[3, 2]),
            "traces": probe(places),
            "sparse": probe(places[:4], every=0.61),
        },
    )


def fingerprint(result):
    arrays = [result.read(name) for name in ("field", "part", "traces", "sparse")]
    assert all(np.isfinite(array).all() and array.any() for array in arrays)
    arrays.append(result.read("diagnostics", "energy"))
    return [hash(array.tobytes()) for array in arrays] + [result.summary["errors"], result.summary["results"]]


@pytest.mark.parametrize(("sides", "order"), list(zip(BOUNDARIES, [8, 2, 6, 4], strict=True)))
def test_any_rank_count_gives_the_same_bits(anywhere, sides, order):
    case = lively_case(83, 77, sides, order)
    plain = fingerprint(anywhere.run(case, "run.pass_depth=1"))
    for ranks in (1, 2, 3, 4, 7):
        result = anywhere.run(case, ranks=ranks)
        assert result.kernels["tiles" if anywhere.device == "gpu" else "cpu_tiles"] > 0.9
        assert fingerprint(result) == plain, ranks
    assert fingerprint(anywhere.run(case, "run.pass_depth=1", "run.split=[2,2]", ranks=4)) == plain
    assert fingerprint(anywhere.run(case, "run.split=[7,1]", ranks=7)) == plain


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("order", [2, 4, 6, 8])
def test_every_pass_depth_gives_the_same_bits(anywhere, order, precision):
    """The mesh is large enough for the GPU's streaming kernel, and for several tiles on the CPU."""
    sides = list(BOUNDARIES)[(order // 2 + (precision == "double")) % 4]
    case = lively_case(*((1403, 1101) if anywhere.device == "gpu" else (603, 301)), sides, order, precision)
    deepest = anywhere.run(case)
    assert deepest.kernels["strips" if anywhere.device == "gpu" else "cpu_tiles"] > 0.2
    for depth in range(1, deepest.summary["pass_depth"]):
        result = anywhere.run(case, f"run.pass_depth={depth}")
        assert result.summary["pass_depth"] == depth
        if anywhere.device == "gpu" and precision == "single" and depth == deepest.summary["pass_depth"] // 2:
            assert result.kernels["strips"] > 0.2  # It is the depth of an ensemble's members.
        else:
            tiles = "tiles" if anywhere.device == "gpu" else "cpu_tiles"
            assert result.kernels == {"plain" if depth == 1 else tiles: 1}
        assert fingerprint(result) == fingerprint(deepest), depth


@pytest.mark.parametrize(("sides", "order"), [("layers", 2), ("mixed", 8), ("walls", 4)])
def test_streaming_gives_the_same_bits_on_any_rank_count(on_gpu, sides, order):
    case = lively_case(3201, 3103, sides, order)
    plain = fingerprint(on_gpu.run(case, "run.pass_depth=1"))
    for ranks in (1, 2, 3, 4, 7):
        result = on_gpu.run(case, ranks=ranks)
        assert result.kernels["strips"] > 0.3
        assert fingerprint(result) == plain, ranks


@pytest.mark.parametrize("sides", BOUNDARIES)
def test_a_halo_may_be_deeper_than_the_mesh_is_wide(anywhere, sides):
    case = lively_case(7, 9, sides, 8)
    plain = fingerprint(anywhere.run(case, "run.pass_depth=1"))
    assert fingerprint(anywhere.run(case)) == plain
    assert fingerprint(anywhere.run(case, ranks=2)) == plain


def test_the_thread_count_changes_no_bit(undula):
    case = lively_case(300, 200, "mixed", 8)
    assert fingerprint(undula.run(case)) == fingerprint(undula.run(case, env={"OMP_NUM_THREADS": "1"}))


@pytest.mark.parametrize(("precision", "tolerance"), [("single", 1e-5), ("double", 1e-13)])
def test_cpu_and_gpu_agree_to_rounding(undula, on_gpu, precision, tolerance):
    case = lively_case(900, 800, "mixed", 8, precision)
    assert relative_error(on_gpu.run(case).read("field"), undula.run(case).read("field")) < tolerance


def test_tcp_sixteen_ranks_and_uneven_shares_give_the_same_bits(undula):
    case = lively_case(83, 77, "mixed", 4)
    alone = fingerprint(undula.run(case))
    loopback = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    assert fingerprint(undula.run(case, ranks=4, env=loopback)) == alone
    assert fingerprint(undula.run(case, ranks=16)) == alone
    assert fingerprint(undula.run(case, "run.weights=[1, 6, 2]", ranks=3)) == alone


def test_weights_share_out_the_cells(undula):
    case = wave(mesh={"lower": [0, 0], "upper": [1, 1], "cells": 3000}, time={"end": 0}, boundary={"all": "neumann"})
    memory = undula.run(case, "run.weights=[3, 1]", ranks=2).summary["memory"]
    assert memory["largest_rank_device_bytes"] / memory["device_bytes"] == pytest.approx(0.75, abs=0.04)
    assert "expected one for each of the 2 ranks" in undula.refuse(case, "run.weights=[3, 1, 1]", ranks=2)
    assert "too few cells" in undula.refuse(case, "run.weights=[1e6, 1]", ranks=2)
