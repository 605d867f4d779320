#!/usr/bin/env python3
"""The figures of docs/scaling.md.

scripts/scaling.py cpu      two ranks with twice the cells, against two runs that each have a core
scripts/scaling.py gpu      an inner rank's step on one GPU, and from it the model of many

UNDULA names another program than this checkout's.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("UNDULA", str(ROOT / "build/bin/undula"))

# Assumed, not measured: the rate of each of a message's three legs (to the host, over the network, to the GPU).
BYTES_PER_SECOND, LATENCY = 20e9, 5e-6

# The cells along an axis of each of 8 GPUs, the axes, the steps to time, and then for each step: the bytes that leave
# for each cell of a pair of faces, the exchanges, and the all-reduces.
CASES = {
    "maxwell": (768, 3, 96, 2 * 2 * 4, 2, 0),
    "wave": (16384, 2, 1920, 2 * 2 * 4 * 4, 1 / 4, 0),
    "shallow_water": (8192, 2, 300, 2 * 2 * 3 * 2 * 4, 2, 1),
}


def start(prefix: list[str], solver: str, folder: Path, *words: str) -> subprocess.Popen[bytes]:
    case = [str(ROOT / f"inputs/bench/{solver}.toml"), *words, "--output", str(folder), "--overwrite"]
    return subprocess.Popen([*prefix, PROGRAM, *case], stdout=subprocess.DEVNULL)


def speed(process: subprocess.Popen[bytes], folder: Path) -> float:
    if process.wait() != 0:
        sys.exit(process.returncode)
    return float(json.loads((folder / "summary.json").read_text())["cell_updates_per_second"])


def cpu(folder: Path) -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    for solver, n, axes, steps in (("wave", 2048, 2, 240), ("maxwell", 128, 3, 48), ("shallow_water", 1024, 2, 30)):
        words = ["run.device=cpu", f"parameters.n={n}", f"parameters.steps={steps}"]
        words += ["initial={}"] if solver == "maxwell" else []
        runs = [start(["taskset", "-c", str(core)], solver, folder / str(core), *words) for core in cores]
        apart = sum(speed(run, folder / str(core)) for run, core in zip(runs, cores, strict=True))
        words.append(f"parameters.n={round(n * 2 ** (1 / axes))}")
        together = speed(start(["mpirun", "-n", "2"], solver, folder / "both", *words), folder / "both")
        print(f"{solver:14} {apart / 2e6:7.1f} Mcell/s a run, {together / 2e6:7.1f} a rank: {together / apart:.0%}")


def gpu(folder: Path) -> None:
    print("| solver | GPUs | cells a GPU | wrapped | through MPI | model, all GPUs |\n|---|---|---|---|---|---|")
    for solver, (size, axes, steps, face_bytes, exchanges, reductions) in CASES.items():
        for gpus in (8, 64, 512):
            n = round(size * (8 / gpus) ** (1 / axes))
            words = [f"parameters.n={n}", f"parameters.steps={steps * size // n}", "boundary={all='periodic'}"]
            wrapped, sent = (
                speed(start([], solver, folder, *words, "run.device=gpu", "run.transport=staged", option), folder) / 1e9
                for option in ("run.loopback=false", "run.loopback=true")
            )
            travel = 3 * axes * n ** (axes - 1) * face_bytes / BYTES_PER_SECOND
            travel += LATENCY * (3 * exchanges + reductions * math.log2(gpus))
            least, most = gpus / (1 / wrapped + 1e9 * travel / n**axes), gpus * wrapped
            print(f"| {solver} | {gpus} | {n}^{axes} | {wrapped:.1f} | {sent:.1f} | {least:.0f} to {most:.0f} |")


if __name__ == "__main__":
    if sys.argv[1:] not in (["cpu"], ["gpu"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        (cpu if sys.argv[1] == "cpu" else gpu)(Path(name))
