#!/usr/bin/env python3
"""Times gradients through `Simulation.vjp` and its pullback, in a running process, beside a forward run.

    scripts/time_gradients.py [NAME...]

The objective is half the sum of an output's squares or, for the converter, that of its study. Each is timed twice
after a first call, and the faster counts.
$UNDULA_DATA is the folder of validation data, which the survey needs.
"""

import os
import runpy
import subprocess
import sys
import timeit
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

import undula
from undula.gradients import output_of

ROOT = Path(__file__).resolve().parents[1]
Weights = Callable[[undula.Folder], dict[str, Any]]
Job = tuple[undula.Simulation, dict[str, Any], Weights]  # With the values, and the cotangents of a run.


def squares_of(output: str) -> Weights:
    return lambda run: {output: output_of(run, output).values}


def without(name: str, monitor: str) -> dict[str, Any]:
    case = tomllib.loads((ROOT / f"inputs/bench/jobs/{name}.toml").read_text())
    del case["monitor"][monitor]
    return case


def survey() -> Job:
    data = os.environ["UNDULA_DATA"]
    coarse = np.fromfile(Path(data, "marmousi/marmousi_vp_20m_176x851.bin"), "<f4").reshape(851, 176).T
    simulation = undula.Simulation(ROOT / "inputs/validation/marmousi_survey.toml", {"run.data": data})
    return (
        simulation,
        {"medium.speed": ndimage.zoom(coarse, np.divide(simulation.shape, coarse.shape), order=1)},
        squares_of("line.u"),
    )


def shot() -> Job:
    simulation = undula.Simulation(without("wave_shot_3d", "spectra"))
    z, y, x = np.meshgrid(*reversed(simulation.coords.values()), indexing="ij", sparse=True)
    speed = 1500 + 0.7 * z + 199 * np.sin(x / 900) * np.sin(y / 400)
    return simulation, {"medium.speed": speed.astype(np.float32)}, squares_of("line.u")


def grey_region() -> Job:
    y, x = np.meshgrid(*[np.linspace(-2, 2, 201)] * 2, indexing="ij")
    grey = {"file": 7.1 + 5 * np.sin(9 * x + 4 * np.sin(5 * y)) * np.cos(11 * y + 3 * x), "outside": "edge"}
    values = {"material.grey.permittivity": grey | {"origin": [-2, -2], "spacing": 0.02}}
    return undula.Simulation(without("maxwell_grey_region", "region")), values, squares_of("out.forward")


def converter() -> Job:
    sys.path.append(str(ROOT / "scripts/studies"))
    study = runpy.run_path(str(ROOT / "scripts/studies/mode_converter.py"))
    y, x = np.meshgrid(*[np.linspace(-0.8, 0.8, 160)] * 2, indexing="ij")
    values = study["values_of"](np.exp(-(((y - 0.2 * np.sin(4 * x)) / 0.35) ** 2)))
    weights = {"out.forward": np.tile([0, 0, -1], (6, 1)), "back.backward": 4}
    return undula.Simulation(study["converter"](0.01)), values, lambda _: weights


JOBS: dict[str, Callable[[], Job]] = {job.__name__: job for job in (survey, shot, grey_region, converter)}


def time_gradient(name: str) -> None:
    simulation, values, weights = JOBS[name]()
    told = []

    def gradient() -> None:
        run, pullback = simulation.vjp(values)
        pullback(weights(run))
        told.append(f"{pullback.storage}; {pullback.kernels}")

    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=50"]
    with simulation, subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watch:
        try:
            first = timeit.timeit(gradient, number=1)
        finally:
            watch.terminate()
        gigabytes = max(map(int, watch.communicate()[0].split())) * 2**20 / 1e9
        seconds = min(timeit.repeat(gradient, number=1, repeat=2))
        forward = min(timeit.repeat(lambda: simulation.run(values), number=1, repeat=2))
    print(
        f"{name}: {seconds:.3f} s ({first:.2f} at first), {seconds / forward:.2f} forward runs of {forward:.3f} s, "
        f"{gigabytes:.1f} GB on the card; {told[-1]}",
        flush=True,
    )


if __name__ == "__main__":
    for each in sys.argv[1:] or JOBS:
        time_gradient(each)
