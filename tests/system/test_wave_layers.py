"""The wave solver's absorbing layers."""

import numpy as np
import pytest

from harness import point, probe, ricker, snapshot, wave

ORDERS = [2, 4, 6, 8]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("speed", ["1500", "where(y > 600, 3000, 1500)"], ids=["uniform", "layered"])
def test_a_layer_of_20_cells_echoes_under_minus_60_db(anywhere, order, speed):
    """Against a mesh so large that nothing comes back, at receivers one cell from sides and corners."""
    receivers = [[10, 500], [990, 500], [500, 10], [500, 990], [10, 10], [990, 990], [990, 10], [700, 300]]
    case = wave(
        mesh={"lower": [0, 0], "upper": [1000, 1000], "spacing": 10},
        time={"end": 1.6, "step": 1e-3},
        scheme={"order": order},
        medium={"speed": speed},
        source={"shot": point([300, 400], ricker(8))},
        monitor={"traces": probe(receivers)},
    )
    small = anywhere.run(case).read("traces")
    lower, upper = ([-1100, -1100], [2100, 2100]) if speed == "1500" else ([-2000, -1100], [3000, 3100])
    large = anywhere.run(case, f"mesh.lower={lower}", f"mesh.upper={upper}").read("traces")
    echo = 20 * np.log10(np.abs(small - large).max(axis=0) / np.abs(large).max(axis=0))
    print(f"figure: worst echo, order {order}, speed {speed}, {anywhere.device}: {echo.max():.1f} dB")
    assert echo.max() < -60


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("cells", "top"), [(20, "pml"), (4, "dirichlet")])
def test_nothing_grows_in_100000_steps(anywhere, full, order, cells, top):
    """At the stable step, from a rough start with a mean, in a medium that varies along every side."""
    if order == 6 and not full:
        pytest.skip("needs --full; it has the form of orders 4 and 8")
    case = wave(
        mesh={"lower": [0, 0], "upper": [1, 1], "cells": 30},
        scheme={"order": order},
        # Between two rows: a row of its own speed traps waves of two cells, which die but slowly.
        medium={"speed": "where(y > 18.5 / 30, 2, 1) + 0.3 * sin(5 * x)"},
        boundary={"all": {"kind": "pml", "cells": cells}, "y_lower": top},
        initial={"u": "1 + sin(1000 * x * y)", "u_t": "x"},
    )
    step = anywhere.run(case, "time.end=10").summary["step"]
    case |= {"time": {"end": 100_000 * step, "step": step}, "monitor": {"field": snapshot(every=10_000 * step)}}
    result = anywhere.run(case)
    peak = np.abs(result.read("field")).max(axis=(1, 2))
    print(f"figure: peak left, order {order}, {cells} cells, {anywhere.device}: {peak[[1, 5, 10]] / peak[0]}")
    assert result.summary["steps"] == 100_000
    energy = result.read("diagnostics", "energy")
    if cells == 20:
        assert peak[6:].max() <= peak[1:6].max()
        assert abs(energy[-1]) < 1e-6 * energy[0]
    else:  # So thin a layer mostly reflects the shortest waves, which then die slowly.
        assert (np.diff(energy[::10]) < 0).all()


@pytest.mark.parametrize("order", [2, 4, 8])
def test_nothing_grows_in_the_strongest_layers(anywhere, full, order):
    """From 48 cells on, σ is 10 c / h at the far end."""
    case = wave(
        mesh={"lower": [0, 0], "upper": [1, 1], "cells": 16},
        time={"end": 500 if full else 120},
        scheme={"order": order},
        medium={"speed": "where(y > 0.6, 2, 1) + 0.3 * sin(5 * x)"},
        boundary={"all": {"kind": "pml", "cells": 48}, "x_lower": "neumann"},
        initial={"u": "1 + sin(1000 * x * y)", "u_t": "x"},
    )
    energy = np.abs(anywhere.run(case).read("diagnostics", "energy"))
    assert energy[-10:].max() <= energy[len(energy) // 2 : -10].max() < (1e-5 if full else 1e-3) * energy[0]
