#!/usr/bin/env python3
"""Times sweeps and a survey, each from the start of the program to its exit.

    scripts/time_ensembles.py [NAME...]

By default it runs all of them, at sizes for a GPU. $UNDULA names the program, if it is not the build's, and
$UNDULA_DATA the folder of validation data, which the survey needs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
JOBS = ROOT / "inputs/bench/jobs"
SMALL = ROOT / "inputs/bench/ensembles"
TINY: list[str | Path] = [ROOT / "inputs/wave/drum.toml", "mesh.cells=32", "time.end=0.25", "--vary"]

ENSEMBLES: dict[str, list[str | Path]] = {
    "survey": [ROOT / "inputs/validation/marmousi_survey.toml", f"run.data={os.environ.get('UNDULA_DATA', '.')}"],
    "unit_cells": [
        JOBS / "maxwell_unit_cell.toml",
        "boundary.x=periodic",
        "time.end=200",
        "--vary",
        "radius=0.05:0.15:32",
    ],
    "calibration": [JOBS / "flood_reach.toml", "--vary", "roughness=0.02:0.05:64"],
    "wells": [SMALL / "wigner_well.toml", "--vary", "quartic=0:0.02:1024"],
    "discs": [SMALL / "maxwell_disc.toml", "--vary", "radius=1.5:2.5:1000"],
    "thousand": [*TINY, "medium.speed=1:1.1:1000"],
    "ten_thousand": [*TINY, "medium.speed=1:1.1:10000"],
}


def time_ensemble(name: str) -> None:
    program = os.environ.get("UNDULA", str(ROOT / "build/bin/undula"))
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        process = subprocess.Popen([program, "sweep", *ENSEMBLES[name], "--output", folder], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{name} failed")
        cases = [json.loads(path.read_text()) for path in Path(folder).glob("case_*/summary.json")]
    updates = sum(case["cells"] * case["steps"] for case in cases)
    shares = [case.get("ensemble", {"members": 1, "members_per_launch": 1}) for case in cases]
    print(
        f"{name}: {len(cases)} cases in {seconds:.2f} s, {updates / seconds / 1e9:.3g} Gcell/s; "
        f"{shares[0]['members']} at a time, "
        f"{sum(each['members_per_launch'] for each in shares) / len(cases):.1f} a launch; "
        f"{usage.ru_maxrss >> 10} MiB on the host",
        flush=True,
    )


if __name__ == "__main__":
    for each in sys.argv[1:] or ENSEMBLES:
        time_ensemble(each)
