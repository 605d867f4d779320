#!/usr/bin/env python3
"""Times `flood_storm` as it is, with 1000 structures and 100 km of breaklines, and over sub-grid terrain.

    scripts/time_flood_works.py [KEY=VALUE...]

Each time is from the start of the program to its exit. $UNDULA names the program, if it is not the build's.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]


def bed(points: NDArray[np.float64]) -> NDArray[np.float64]:
    x, y = points.T
    return np.asarray(0.01 * x + 25 * np.sin(x / 370) * np.cos(y / 530) + 2 * np.sin(x / 31 + y / 47))


def works() -> str:
    """A hundred embankments of 1 km and 1 m, each with six culverts, a pump, a weir, a gate and a bridge."""
    tables = []
    for n in range(100):
        angle = np.radians(20 + 40 * (n % 7) / 6)
        along, across = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
        start = np.array([100 + 760 * (n % 10), 100 + 780 * (n // 10)])
        line = start + np.linspace(0, 1000, 101)[:, None] * along
        tables.append(f"[[breakline]]\nline = {np.column_stack([line, bed(line) + 1]).tolist()}")
        for m in range(10):
            middle = start + (30 + 70 * m) * along
            ends, span = (middle + np.outer([-1, 1], half) for half in (8 * across, 5 * along))
            link = f"inlet = {ends[0].tolist()}\noutlet = {ends[1].tolist()}"
            top = bed(span).max()
            kinds = {
                6: f'"pump"\n{link}\ndischarge = 0.05',
                7: f'"weir"\nline = {span.tolist()}\ncrest = {top + 0.1}',
                8: f'"weir"\nline = {span.tolist()}\ncrest = {top + 0.1}\nopening = 0.2',
                9: f'"bridge"\nline = {span.tolist()}\nsoffit = {top + 0.5}\ndeck = {top + 1}',
            }
            tables.append(f"[structure.s{n}_{m}]\nkind = " + kinds.get(m, f'"culvert"\n{link}\ndiameter = 0.6'))
    return "\n".join(tables)


def time_job(name: str, tables: str, *words: str) -> None:
    program = os.environ.get("UNDULA", str(ROOT / "build/bin/undula"))
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder, "flood.toml")
        case.write_text((ROOT / "inputs/bench/jobs/flood_storm.toml").read_text() + tables)
        start = time.perf_counter()
        subprocess.run([program, case, *words, *sys.argv[1:]], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        summary = json.loads(Path(folder, "flood.out/summary.json").read_text())
    phases = ", ".join(f"{phase} {spent:.2f}" for phase, spent in summary["seconds"].items() if spent > 0.02)
    print(
        f"{name}: {seconds:.2f} s ({phases}); {summary['steps']} steps at "
        f"{summary['cell_updates_per_second'] / 1e9:.3g} Gcell/s",
        flush=True,
    )


if __name__ == "__main__":
    time_job("as it is", "")
    time_job("with structures", works())
    time_job("on 8 m cells of 16 samples", "", "mesh.spacing=8", "terrain.subgrid=4")
    time_job("on its own cells, of 4 samples", "", "terrain.subgrid=2")
