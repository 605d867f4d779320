"""Runs the program as a user does, and reads what it wrote."""

import json
import os
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("UNDULA", ROOT / "build/bin/undula")).resolve()
DATA = Path(os.environ.get("UNDULA_DATA", ROOT.parent / "shared/data")).resolve()

MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_pml": "ob1",  # One node needs no search for a network.
    "OMPI_MCA_mpi_yield_when_idle": "1",  # Tests run side by side.
}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | np.ndarray):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(str(value), ensure_ascii=False) if isinstance(value, str | Path) else str(value).lower()


def wave(**tables):
    """An input on the unit square, with any table replaced."""
    return {
        "solver": "wave",
        "mesh": {"lower": [0, 0], "upper": [1, 1], "cells": [32, 32]},
        "time": {"end": 0.25},
        "medium": {"speed": 1},
    } | tables


def maxwell(lower, upper, spacing, end, **tables):
    return {
        "solver": "maxwell",
        "mesh": {"lower": lower, "upper": upper, "spacing": spacing},
        "time": {"end": end},
    } | tables


def water(upper, cells, end, **tables):
    """A shallow-water input on a box from the origin."""
    return {
        "solver": "shallow_water",
        "mesh": {"lower": [0] * len(upper), "upper": upper, "cells": cells},
        "time": {"end": end},
    } | tables


def wigner(box, cells, potential, end=0, step=None, **tables):
    """`box` has the ends of each axis, or just the upper one of a box about the origin."""
    lower, upper = zip(*[ends if isinstance(ends, tuple) else (-ends, ends) for ends in box], strict=True)
    return tables | {
        "solver": "wigner",
        "mesh": {"lower": lower, "upper": upper, "cells": cells},
        "time": {"end": end} | ({"step": step} if step else {}),
        "system": {"potential": potential} | tables.get("system", {}),
    }


def expectation(**more):
    return {"kind": "expectation"} | more


def rain(rate, **more):
    return {"kind": "rain", "rate": rate, "unit": "mm/h"} | more


def write_ascii_grid(path, values, corner=(0, 0), size=1):
    """`values` has its southern row first, and NaN for NODATA."""
    rows, columns = values.shape
    header = f"ncols {columns}\nnrows {rows}\nxllcorner {corner[0]}\nyllcorner {corner[1]}\ncellsize {size}\n"
    np.savetxt(path, np.nan_to_num(values[::-1], nan=-9999), "%.17g", header=header + "NODATA_value -9999", comments="")
    return path


def write_stl(path, triangles):
    records = b"".join(struct.pack("<12fH", 0, 0, 0, *triangle.ravel(), 0) for triangle in triangles)
    path.write_bytes(b"solid, although binary".ljust(80) + struct.pack("<I", len(triangles)) + records)
    return path


def dipole(position, polarization, signal, **more):
    return {"kind": "dipole", "position": position, "polarization": polarization, "signal": signal} | more


def point(position, signal):
    return {"kind": "point", "position": position, "signal": signal}


def ricker(frequency, **more):
    return {"kind": "ricker", "frequency": frequency} | more


def probe(points, **more):
    return {"kind": "probe", "points": points} | more


def pulse(lowest, highest):
    return {"kind": "pulse", "band": [lowest, highest]}


def snapshot(**more):
    return {"kind": "snapshot"} | more


def relative_error(found, expected, axis=None):
    return np.linalg.norm(found - expected, axis=axis) / np.linalg.norm(expected, axis=axis)


def observed_orders(sizes, errors):
    return -np.diff(np.log(errors)) / np.diff(np.log(sizes))


@dataclass
class Result:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def results(self):
        return self.summary["results"]

    @property
    def kernels(self):
        return self.summary["kernels"]

    @property
    def errors(self):
        return [line for line in self.err.splitlines() if line.startswith("error: ")]

    def read(self, monitor, name="u"):
        with h5py.File(self.folder / f"{monitor}.h5") as file:
            return file[name][:]

    def read_complex(self, monitor, name):
        return self.read(monitor, name + "_re") + 1j * self.read(monitor, name + "_im")


class Undula:
    def __init__(self, directory, device="cpu", env=None):
        self.directory = directory
        self.env = env or {}
        self.device = device
        self.count = 0

    @property
    def settings(self):
        """On a GPU, every rank takes cells, though they may share it."""
        return [f"run.device={self.device}", *(["run.share_gpu=true"] if self.device == "gpu" else [])]

    def command_line(self, words, ranks=1):
        return [*(["mpirun", "-n", str(ranks)] if ranks > 1 else []), str(PROGRAM), *map(str, words)]

    def call(self, *words, ranks=1, status=0, folder=None, env=None, timeout=1200, **options):
        done = subprocess.run(
            self.command_line(words, ranks),
            cwd=self.directory,
            env=os.environ | MPI_SETTINGS | self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
            **options,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return Result(done.returncode, done.stdout, done.stderr, folder)

    def write(self, case):
        """The path of an input, given as a path, text or tables."""
        if isinstance(case, Path):
            return case
        text = case if isinstance(case, str) else "".join(f"{key} = {toml(value)}\n" for key, value in case.items())
        path = self.directory / "case.toml"
        path.write_text(text)
        return path

    def run(self, case, *words, command="run", **options):
        """Runs into a new folder."""
        self.count += 1
        folder = self.directory / f"run{self.count}"
        words = [command, self.write(case), *self.settings, *words, "--output", folder]
        return self.call(*words, folder=folder, **options)

    def refuse(self, case, *words, **options):
        """The one message of a run that must stop with status 2 and leave no output."""
        result = self.run(case, *words, status=2, **options)
        assert not result.folder.exists()
        assert len(result.errors) == 1, result.err
        return result.errors[0]
