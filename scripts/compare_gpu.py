#!/usr/bin/env python3
"""Times whole jobs in Undula and in other codes on one GPU, each from the start of its process to its exit.

    scripts/compare_gpu.py [PEER...]

The peers are deepwave, geoswe and beamz, from PyPI; by default all. $UNDULA names the program, if it is not the
build's. Each peer runs twice, so that it finds the kernels that it has compiled, and the second run counts. Its `loop`
is a repeat of the job within the first process. Each job leaves out what its peer lacks.

    scripts/compare_gpu.py --survey

fires the Marmousi survey with Deepwave and with a `Simulation`, in this process. $UNDULA_DATA has the model.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
BENCH = ROOT / "inputs/bench"
CUBE, LAYER, CUBE_STEPS = 240, 10, 2000

Job = Callable[[], float]  # It runs, and returns its cell updates.


def deepwave() -> Job:
    """The traces of wave_shot_3d, with the source and the receivers on nodes."""
    torch, peer = map(importlib.import_module, ("torch", "deepwave"))
    gpu, steps, step = torch.device("cuda"), 2500, 1.6e-3
    x, z = (20.0 * torch.arange(count, device=gpu) for count in (441, 186))
    speed = 1500 + 0.7 * z + 200 * torch.sin(x / 900)[:, None, None] * torch.sin(x / 400)[:, None]

    def run() -> float:
        shot = peer.scalar(
            speed,
            20.0,
            step,
            accuracy=8,
            pml_freq=6,
            pml_width=[20, 20, 20, 20, 0, 20],
            source_amplitudes=peer.wavelets.ricker(6, steps, step, 0.25).to(gpu).reshape(1, 1, -1),
            source_locations=torch.tensor([[[220, 220, 1]]], device=gpu),
            receiver_locations=torch.tensor([[[20 + n, 220, 2] for n in range(400)]], device=gpu),
        )
        np.save("traces.npy", shot.receiver_amplitudes.cpu().numpy())
        return 481 * 481 * 206 * steps

    return run


def geoswe() -> Job:
    """flood_storm with even rain, no infiltration and one map. Its scheme is of first order, and Undula's of second."""
    os.environ["GEOSWE_BACKEND"] = "cupy"
    peer = importlib.import_module("geoswe")
    x, y = np.meshgrid(np.arange(1, 8200, 2.0), np.arange(1, 8100, 2.0), indexing="ij", sparse=True)
    bed = 0.01 * x + 25 * np.sin(x / 370) * np.cos(y / 530) + 2 * np.sin(x / 31 + y / 47)

    def run() -> float:
        rain = peer.RainfallForcing(time_s=[0, 1e9], rate_mm_h=[60, 60])
        settings = peer.Config(friction="manning", bc_x="fall", bc_y="fall", rainfall_forcing=rain)
        solver = peer.Solver2D(
            peer.Mesh2D(nx=x.size, ny=y.size, dx=2.0, dy=2.0), settings, np.zeros((3, *bed.shape)), bed
        )
        solver.set_manning(0.05 + 0.02 * np.sin(y / 100) + 0 * x)
        steps = solver.run(t_end=900)
        np.save("max_depth.npy", solver.max_depth())
        return float(bed.size * steps)

    return run


def beamz() -> Job:
    """The standard case of Maxwell, from rest: a glass cube, a dipole and a CPML."""
    peer = importlib.import_module("beamz")
    cell = 20e-9
    side, steps = (CUBE + 2 * LAYER) * cell, np.arange(CUBE_STEPS)
    cube = peer.Box(center=(side / 2,) * 3, size=(0.3 * CUBE * cell,) * 3, material=peer.Material(permittivity=4))
    pulse = np.sin(2 * np.pi * steps / 80) * np.exp(-(((steps - 240) / 60) ** 2))
    simulation = peer.Simulation(
        design=peer.Design(
            width=side, height=side, depth=side, material=peer.Material(permittivity=1), structures=[cube]
        ),
        sources=[peer.GaussianSource(((LAYER + 0.2 * CUBE) * cell, side / 2, side / 2), cell, pulse)],
        boundaries=[peer.PML(thickness=LAYER * cell, formulation="cpml")],
        resolution=cell,
        time=steps * cell / 2 / 299792458,
    )

    def run() -> float:
        simulation.run()
        return (CUBE + 2 * LAYER) ** 3 * CUBE_STEPS

    return run


PEERS: dict[str, tuple[Callable[[], Job], list[str]]] = {
    "deepwave": (
        deepwave,
        ["jobs/wave_shot_3d.toml", "monitor.spectra.lower=[0, 0, 20]", "monitor.spectra.upper=[0, 0, 20]"],
    ),
    "geoswe": (geoswe, ["jobs/flood_storm.toml", "source.storm.rate=60", "source.storm.map=1", "infiltration.rate=0"]),
    "beamz": (beamz, ["maxwell.toml", f"parameters.n={CUBE}", f"parameters.steps={CUBE_STEPS}", "parameters.wave=0"]),
}


def compare_survey() -> None:
    """Each starts with the model on the GPU, and ends with all traces on the host. The first call is shown too."""
    torch, peer, undula = map(importlib.import_module, ("torch", "deepwave", "undula"))
    gpu, data = torch.device("cuda"), os.environ["UNDULA_DATA"]
    coarse = np.fromfile(Path(data, "marmousi/marmousi_vp_20m_176x851.bin"), "f4").reshape(1, 1, 851, 176)
    speed = torch.nn.functional.interpolate(
        torch.tensor(coarse, device=gpu), (1701, 351), mode="bilinear", align_corners=True
    )[0, 0]
    simulation = undula.Simulation(ROOT / "inputs/validation/marmousi_survey.toml", {"run.data": data})

    def theirs() -> object:
        shots = peer.scalar(
            speed,
            10.0,
            1e-3,
            accuracy=8,
            pml_freq=8,
            courant_number=0.7,  # Its default would halve the step.
            source_amplitudes=peer.wavelets.ricker(8, 4000, 1e-3, 0.1875).to(gpu).repeat(100, 1, 1),
            source_locations=torch.tensor([[[8 + 17 * n, 4]] for n in range(100)], device=gpu),
            receiver_locations=torch.tensor([[2 * n, 4] for n in range(851)], device=gpu).repeat(100, 1, 1),
        )
        return shots.receiver_amplitudes[:, :, ::4].cpu()

    for name, run in {"Deepwave": theirs, "Undula": lambda: simulation.run(progress=False)["line"].u.values}.items():
        seconds = [timeit.timeit(run, number=1) for _ in range(3)]
        print(f"{name}: {', '.join(f'{each:.2f}' for each in seconds)} s", flush=True)


def as_peer(name: str, repeats: bool) -> None:
    job = PEERS[name][0]()
    updates = job()
    if repeats:
        start = time.perf_counter()
        job()
        seconds = time.perf_counter() - start
        Path("loop.txt").write_text(f"{seconds:.2f} s, {updates / seconds / 1e9:.1f} Gcell/s")


def seconds_of(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(name: str) -> None:
    case, *settings = PEERS[name][1]
    program = os.environ.get("UNDULA", str(ROOT / "build/bin/undula"))
    with tempfile.TemporaryDirectory() as folder:
        own = [sys.executable, str(Path(__file__).resolve())]
        seconds_of([*own, "--twice", name], folder)
        theirs = seconds_of([*own, "--once", name], folder)
        ours = seconds_of([program, str(BENCH / case), *settings, "--output", "out"], folder)
        summary = json.loads(Path(folder, "out/summary.json").read_text())
        print(
            f"{name}: {theirs:.2f} s, loop {Path(folder, 'loop.txt').read_text()}; Undula: {ours:.2f} s, "
            f"loop {summary['step_seconds']:.2f} s, {summary['cell_updates_per_second'] / 1e9:.1f} Gcell/s",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:2] in (["--once"], ["--twice"]):
        as_peer(sys.argv[2], sys.argv[1] == "--twice")
    elif sys.argv[1:] == ["--survey"]:
        compare_survey()
    else:
        for each in sys.argv[1:] or PEERS:
            compare(each)
