"""Gives states back to QuTiP. A `Qobj` needs no help on its way in: `initial` and a monitor's `target` take one."""

import math

import qutip
import xarray as xr


def state(recorded: xr.Dataset) -> qutip.Qobj:
    """The density matrix of a `number_states` monitor: its last, unless one time has been selected."""
    if "distribution" not in recorded:
        raise ValueError("expected what a number_states monitor has recorded")
    if "time" in recorded.dims:
        recorded = recorded.isel(time=-1)
    sizes = list(recorded["distribution"].shape)
    return qutip.Qobj(recorded["rho"].values.reshape(math.prod(sizes), -1), dims=[sizes, sizes])
