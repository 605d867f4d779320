"""Runs Undula and reads its results as xarray.

    import undula
    lens = undula.run(undula.EXAMPLES / "wave/lens.toml", {"scheme.order": 6})
    lens["gather"].u.plot()

The package only drives the program: every key, default and check is the program's.
"""

from undula import layout
from undula.commands import Options, converge, run, sweep
from undula.errors import InputError, RunError, Stopped, UndulaError, UndulaWarning
from undula.installation import EXAMPLES, program
from undula.results import Convergence, Folder, Run, Sweep, load

__all__ = [
    "EXAMPLES",
    "Convergence",
    "Folder",
    "InputError",
    "Options",
    "Run",
    "RunError",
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
