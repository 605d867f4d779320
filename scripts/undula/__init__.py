"""Runs Undula and reads its results as xarray.

    import undula
    lens = undula.run(undula.EXAMPLES / "wave/lens.toml", {"scheme.order": 6})
    lens["gather"].u.plot()

`run` starts the program, which writes files; a `Simulation` runs the same engine in this process. Every key, default
and check is the engine's.
"""

import importlib
from types import ModuleType

from undula import layout
from undula.commands import Options, converge, run, sweep
from undula.errors import InputError, RunError, Stopped, UndulaError, UndulaWarning
from undula.gradients import Pullback
from undula.installation import EXAMPLES, program
from undula.results import Convergence, Folder, Run, Sweep, load
from undula.simulation import Simulation

__all__ = [
    "EXAMPLES",
    "Convergence",
    "Folder",
    "InputError",
    "Options",
    "Pullback",
    "Run",
    "RunError",
    "Simulation",
    "Stopped",
    "Sweep",
    "UndulaError",
    "UndulaWarning",
    "converge",
    "layout",
    "load",
    "program",
    "run",
    "sweep",
]


def __getattr__(name: str) -> ModuleType:
    """These are imported when they are first used, since they need more than the package does."""
    if name not in ("design", "jax", "qutip", "seismic", "torch"):
        raise AttributeError(f"module 'undula' has no attribute {name!r}")
    return importlib.import_module(f"undula.{name}")
