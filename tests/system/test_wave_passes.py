"""Passes with a density or a loss, and steps that keep to the wave or take monitors' sums, against plain steps."""

import numpy as np
import pytest
from test_reproducibility import fingerprint, lively_case

from harness import point, probe, ricker, snapshot, wave

DENSITY = {"density": "2 + sin(x / 4 + y / 7)"}
LOSS = {"quality": "30 + 20 * cos(x / 5 - y / 3)", "frequency": 0.1}


@pytest.mark.parametrize(
    ("sides", "order", "precision", "medium"),
    [
        ("layers", 8, "single", DENSITY | LOSS),
        ("mixed", 4, "single", DENSITY),
        ("walls", 6, "double", DENSITY | LOSS),
        ("wall and layer", 2, "single", LOSS),
    ],
)
def test_strips_with_a_density_and_a_loss_give_the_bits_of_plain_steps(on_gpu, sides, order, precision, medium):
    case = lively_case(2051, 1703, sides, order, precision)
    case["medium"] = medium | {"speed": "1.2 + 0.3 * sin(x / 3) * cos(y / 5)"}
    plain = fingerprint(on_gpu.run(case, "run.pass_depth=1"))
    for ranks in (1, 2, 3):
        result = on_gpu.run(case, ranks=ranks)
        assert result.kernels["strips"] > 0.5
        assert fingerprint(result) == plain, ranks


@pytest.mark.parametrize(
    ("size", "medium"),
    [([2400, 900], {}), ([2400, 900], DENSITY | LOSS), ([330, 90, 80], LOSS)],
    ids=["passes", "rich", "3d"],
)
def test_cells_that_the_wave_has_not_reached_are_skipped_and_no_bit_changes(anywhere, size, medium):
    """The source is beside a layer and a wrap."""
    axes = len(size)
    place = [4.3, 30.2, 3.5][:axes]
    case = wave(
        mesh={"lower": [0] * axes, "upper": size, "spacing": 1},
        time={"end": 15, "step": 0.25},
        scheme={"order": 4, "dispersion_transform": False},
        medium={"speed": 1.5} | medium,
        boundary={"all": {"kind": "pml", "cells": 6}, "y": "periodic"},
        source={"s": point(place, ricker(0.15, delay=3))},
        monitor={"field": snapshot(), "traces": probe([np.add(place, 9), np.subtract(size, 9)])},
    )

    def outputs(result):
        assert result.read("traces")[:, 0].any()
        return [(result.read(name) + 0).tobytes() for name in ("field", "traces")]

    plain = anywhere.run(case, "run.pass_depth=1")
    assert plain.kernels == {"plain": 1}
    for ranks in (1, 2, 3) if anywhere.device == "gpu" else (1, 3):
        result = anywhere.run(case, ranks=ranks)
        assert result.kernels["skipped"] > 0.5
        assert outputs(result) == outputs(plain)


@pytest.mark.parametrize(
    ("size", "medium", "precision"),
    [([75, 37, 29], {}, "single"), ([43, 30, 21], DENSITY | LOSS, "double"), ([150, 67], LOSS, "single")],
    ids=["3d", "rich", "2d"],
)
def test_steps_that_take_the_sums_of_monitors_give_the_bits_of_separate_launches(anywhere, size, medium, precision):
    """Three sums are due at once, which is one more than a step takes."""
    axes = len(size)
    part = {"lower": [5, 3, 2][:axes], "upper": np.subtract(size, [6, 9, 4][:axes])}
    case = wave(
        mesh={"lower": [0] * axes, "upper": size, "spacing": 1},
        time={"end": 30, "step": 0.2},
        scheme={"order": 6},
        run={"precision": precision},
        medium={"speed": 1.5} | medium,
        boundary={"all": {"kind": "pml", "cells": 5}, "y": "periodic"},
        source={"s": point(np.divide(size, 2.1), ricker(0.1, delay=10))},
        monitor={
            "peak": {"kind": "envelope"},
            "spectrum": {"kind": "frequency_field", "frequencies": [0.05, 0.1, 0.12]} | part,
            "late": {"kind": "envelope", "start": 12} | part,
        },
    )

    def outputs(result):
        arrays = [result.read(name, array) for name in ("peak", "late") for array in ("peak", "rms")]
        arrays.append(result.read_complex("spectrum", "u"))
        assert all(array.any() for array in arrays)
        return [array.tobytes() for array in arrays]

    plain = anywhere.run(case, "run.pass_depth=1")
    assert plain.kernels == {"plain": 1}
    for ranks in (1, 2, 3):
        result = anywhere.run(case, ranks=ranks)
        assert result.kernels["columns_with_sums" if anywhere.device == "gpu" else "cpu_rows_with_sums"] > 0.2
        assert outputs(result) == outputs(plain)
