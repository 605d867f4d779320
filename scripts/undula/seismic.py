"""Recorded shot gathers as data, with the keys that model them."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import segyio
import xarray as xr
from segyio import TraceField

from undula.errors import InputError

_FOOT = 0.3048


class Gathers:
    """The traces of a SEG-Y file, sorted into shots, with lengths in metres and times in seconds.

    `u` is shaped as a survey's result is, (shot, time, point), with NaN where a shot has fewer receivers or a trace is
    dead. `geometry` has a row for each trace, with `shot`, `receiver`, `sx`, `sy`, `sdepth`, `x`, `y` and `depth`.
    """

    def __init__(self, path: str | os.PathLike[str], *, endian: str = "big") -> None:
        try:
            with segyio.open(os.fspath(path), ignore_geometry=True, endian=endian) as file:
                geometry, samples = _geometry_of(file), file.trace.raw[:].astype(np.float32)
                samples[file.attributes(TraceField.TraceIdentificationCode)[:] == 2] = np.nan
                self.interval: float = segyio.tools.dt(file, fallback_dt=0) / 1e6
                delays = np.unique(file.attributes(TraceField.DelayRecordingTime)[:])
        except (OSError, RuntimeError, IndexError) as error:
            raise InputError(f"cannot read {path} as {endian}-endian SEG-Y: {error}", 2) from error
        if self.interval <= 0:
            raise InputError(f"{path}: its headers give no sample interval, or two different ones", 2)
        skipped = delays[0] / 1e3 / self.interval
        if len(delays) > 1 or abs(skipped - round(skipped)) > 1e-6:
            raise InputError(f"{path}: its traces must all have one delay, of a whole number of samples", 2)
        samples = np.pad(samples, [(0, 0), (max(round(skipped), 0), 0)], constant_values=np.nan)
        samples = samples[:, max(-round(skipped), 0) :]
        shots, place = np.unique(geometry.shot, return_inverse=True)
        values = np.full((len(shots), samples.shape[1], geometry.receiver.max() + 1), np.nan, np.float32)
        values[place, :, geometry.receiver] = samples
        times = self.interval * np.arange(samples.shape[1])
        self.u = xr.DataArray(values, {"shot": shots, "time": times}, ("shot", "time", "point"), "u")
        self.geometry = geometry
        self._folder = tempfile.TemporaryDirectory(prefix="undula-")

    def keys(self, monitor: str = "line", dimension: int = 2) -> dict[str, Any]:
        """Overrides that fire these shots into these receivers. They name tables that last as long as this does.

        In 2D the coordinates are x and depth. Shift, turn or rescale the columns of `geometry` first, to fit the mesh.
        """
        if dimension == 2 and np.ptp(self.geometry[["y", "sy"]].to_numpy()) > 0.01 * np.ptp(self.geometry[["x", "sx"]]):
            raise InputError("the line does not run along x; turn the columns of `geometry`, or give dimension=3", 2)
        axes = ["x", "depth"] if dimension == 2 else ["x", "y", "depth"]
        folder = Path(tempfile.mkdtemp(dir=self._folder.name))
        shots = self.geometry.groupby("shot")[[f"s{axis}" for axis in axes]].first().set_axis(axes, axis=1)
        shots.to_csv(folder / "shots.csv")
        self.geometry[["shot", *axes]].to_csv(folder / "receivers.csv", index=False)
        gather = {"kind": "gather", "receivers": str(folder / "receivers.csv"), "every": self.interval}
        return {
            "survey.shots": str(folder / "shots.csv"),
            f"monitor.{monitor}": gather,
            "time.end": float(self.u.time[-1]),
        }


def _geometry_of(file: Any) -> pd.DataFrame:
    unit = _FOOT if file.bin[segyio.BinField.MeasurementSystem] == 2 else 1

    def scaled(field: int, scalar: int) -> np.ndarray[Any, Any]:
        by = file.attributes(scalar)[:].astype(float)
        return np.asarray(unit * file.attributes(field)[:] * np.maximum(by, 1) / np.maximum(-by, 1))

    if (file.attributes(TraceField.CoordinateUnits)[:] > 1).any():
        raise InputError("the traces' coordinates are angles (byte 89), and lengths are needed", 2)
    across, down = TraceField.SourceGroupScalar, TraceField.ElevationScalar
    table = pd.DataFrame(
        {
            "shot": file.attributes(TraceField.FieldRecord)[:],
            "sx": scaled(TraceField.SourceX, across),
            "sy": scaled(TraceField.SourceY, across),
            "sdepth": scaled(TraceField.SourceDepth, down) - scaled(TraceField.SourceSurfaceElevation, down),
            "x": scaled(TraceField.GroupX, across),
            "y": scaled(TraceField.GroupY, across),
            "depth": -scaled(TraceField.ReceiverGroupElevation, down),
        }
    )
    if not table[["sx", "sy", "x", "y"]].to_numpy().any():
        raise InputError("the trace headers give no positions of sources or receivers (bytes 73 to 88)", 2)
    source = ["sx", "sy", "sdepth"]
    if table.groupby("shot")[source].nunique().to_numpy().max() > 1:  # The records' numbers are unset, or used again.
        table["shot"] = table.groupby(["shot", *source], sort=False).ngroup() + 1
    return table.assign(receiver=table.groupby("shot").cumcount())
