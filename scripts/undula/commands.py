"""The program's commands, as functions."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import pandas as pd

from undula.launch import call, launcher_words
from undula.results import Convergence, Folder, Sweep, load
from undula.staging import Staging
from undula.values import Input, Overrides

Cases = str | os.PathLike[str] | pd.DataFrame | Iterable[Mapping[str, Any]]


class Options(TypedDict, total=False):
    """What every command takes."""

    output: str | os.PathLike[str]  # By default INPUT.out in the working directory; undula.out for a dict.
    overwrite: bool
    resume: bool
    wall_time: str  # As in "1h30m".
    ranks: int  # Starts the program with `mpirun -n RANKS`.
    launcher: str | Sequence[str]  # In place of mpirun, as in "srun" or ["mpirun", "--bind-to", "none"].
    verbose: bool  # Prints the program's progress.


def run(source: Input, overrides: Overrides = None, **options: Unpack[Options]) -> Folder:
    """Runs an input, which is a TOML file or a dict of the same tables.

    `overrides` is a dict by dotted path, or a list of KEY=VALUE. An array may stand for any field. The result is a
    `Run`, or a `Sweep` where the input stands for several runs.
    """
    return load(_execute("run", source, overrides, lambda _: [], options))


def sweep(
    source: Input,
    overrides: Overrides = None,
    *,
    vary: Mapping[str, Iterable[Any]] | None = None,
    cases: Cases | None = None,
    ranks_per_case: int | None = None,
    shard: tuple[int, int] | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Runs every combination of the values in `vary`, for each of the `cases`: a CSV file, a DataFrame or dicts.

    If some cases fail, the others are run before `RunError` is raised, and `load(error.folder)` has them.
    """

    def flags(staging: Staging) -> list[str]:
        words = []
        for key, values in (vary or {}).items():
            words += ["--vary", f"{key}={','.join(staging.text(key, value) for value in require_list(key, values))}"]
        table: Path | None
        if isinstance(cases, str | os.PathLike):
            table = Path(cases).absolute()
        elif isinstance(cases, pd.DataFrame):
            table = staging.cases_file({str(key): row[key] for key in row} for row in cases.to_dict("records"))
        else:
            table = None if cases is None else staging.cases_file(cases)
        return words + _flags(cases=table, ranks_per_case=ranks_per_case, shard=shard and "{}/{}".format(*shard))

    return Sweep(_execute("sweep", source, overrides, flags, options))


def converge(
    source: Input,
    overrides: Overrides = None,
    *,
    levels: int | None = None,
    refine: Literal["both", "space", "time"] | None = None,
    result: str | None = None,
    expect_order: float | None = None,
    **options: Unpack[Options],
) -> Convergence:
    """Measures the errors and observed orders of the final fields, or of one `result`, on finer and finer levels."""
    flags = _flags(levels=levels, refine=refine, result=result, expect_order=expect_order)
    return Convergence(_execute("converge", source, overrides, lambda _: flags, options))


def require_list(key: str, values: Iterable[Any]) -> Iterable[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"vary[{key!r}] is {values!r}; expected a list or an array of values")
    return values


def _flags(**values: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value is not None]


def _execute(
    command: str, source: Input, overrides: Overrides, flags: Callable[[Staging], list[str]], options: Options
) -> Path:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"{command}() takes no {min(unknown)!r}; keys of the input go in the dict of overrides")
    stem = "undula" if isinstance(source, Mapping) else Path(source).stem
    folder = Path(options.get("output") or f"{stem}.out").absolute()
    launcher = launcher_words(options.get("ranks"), options.get("launcher"))
    with Staging(folder) as staging:
        words = [command, *staging.arguments(source, overrides)]
        words += flags(staging) + _flags(output=folder, wall_time=options.get("wall_time"))
        words += [f"--{switch}" for switch in ("overwrite", "resume") if options.get(switch)]
        staging.launched = True
        call(words, launcher, folder, options.get("verbose", False))
        if options.get("overwrite"):
            staging.drop_unused_arrays()
    return folder
