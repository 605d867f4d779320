"""The engine, in this process."""

import contextlib
import copy
import functools
import json
import math
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from undula.commands import Cases
from undula.errors import InputError, RunError, UndulaError, warn
from undula.gradients import Pullback, either_side, is_real, leaves, output_of
from undula.installation import engine
from undula.lending import Loan
from undula.memory_results import RunInMemory, shared_among
from undula.memory_sweep import Assignments, Factor, SweepInMemory, combinations, factors_of
from undula.results import Folder, Sweep
from undula.values import Input, Keys, Overrides, check_overrides, is_signal, plain

_SECONDS_BEFORE_BAR = 1.0
_TIMING = {"times", "every", "start", "time_unit"}


class Simulation:
    """An input that is checked and placed on its device, to be run many times with other values. It writes no file.

    `source` is a TOML file or a dict of the same tables, and `overrides` a dict by dotted path; their arrays are
    copied. The mesh, the absorbing layers and the time step are fixed from here on. With an mpi4py `communicator` its
    ranks share the cells, and must all make the same calls.
    """

    def __init__(self, source: Input, overrides: Overrides = None, *, communicator: Any = None) -> None:
        loan = Loan()
        tables = plain("", source, loan.add, _keys) if isinstance(source, Mapping) else str(Path(os.fspath(source)))
        keys = _assignments(overrides, "overrides", loan)
        self._open(tables, keys, loan, communicator)
        warn(self._engine.warnings)

    def _open(self, tables: Any, keys: Assignments, loan: Loan, communicator: Any) -> None:
        with _raising_ours():
            self._engine = engine().Simulation(tables, keys, loan.lent, communicator and communicator.py2f())
        self._input = tables, keys
        self._arrays = loan.given
        self._communicator = communicator
        self._lock = threading.Lock()
        self._timeline: tuple[float, float, float, int] | None = self._engine.timeline
        self._coords = {name: np.array(values) for name, values in self._engine.axes.items()}
        self._description = f"{self._engine.solver}, {' x '.join(map(str, self.shape))}, on {self._engine.devices[0]}"
        self._repetition_key: str = self._engine.repetition_key
        self._first_warnings = set(self._engine.warnings)

    def run(self, values: Overrides = None, *, progress: bool | None = None) -> Folder:
        """Runs it from the start, with `values` by dotted path in place of its own. They hold for this run alone.

        Fields and signals may be NumPy arrays or DLPack tensors. A progress bar shows after a second
        in a terminal or a notebook, unless `progress` says otherwise. The result is a `Run`, or a `Sweep` where the
        input stands for several runs.
        """
        loan = Loan()
        keys = self._keys_of(values, loan)
        if self._repetition_key and self._repetition_key not in dict(keys):
            return self._run_all(keys, [], loan, progress)
        with self._engine_at_work(progress) as (own, show):
            return self._run_of(own.run(keys, loan.lent, show), loan)

    def vjp(
        self, values: Mapping[str, Any] | None = None, *, by: Iterable[str] | None = None, progress: bool | None = None
    ) -> tuple[Folder, Pullback]:
        """As `run`, and a function from the derivatives of an objective by the outputs to those by the values.

        Those are the arrays and the real numbers among the values, unless `by` names the keys. It may name any number,
        parameter or field of the input.
        """
        if not isinstance(values or {}, Mapping) or isinstance(by, str):
            raise TypeError("vjp takes a dict of values, and a list of keys")
        values = values or {}
        wanted = list(dict.fromkeys([leaf.key for leaf in leaves(values, is_real)] if by is None else by))
        loan = Loan()
        keys = self._keys_of(values, loan)
        with self._engine_at_work(progress) as (own, show):
            gradient, outputs = own.vjp(keys, loan.lent, wanted, show)
            run = self._sweep_of(outputs, [], loan) if gradient.is_repeated else self._run_of(outputs, loan)
        return run, Pullback(gradient, run, values, self._engine_at_work)

    def jvp(self, values: Mapping[str, Any], tangents: Mapping[str, Any], outputs: Iterable[str]) -> dict[str, Any]:
        """By output, its first-order change as some of the `values` move along their `tangents`: Born modelling.

        It is the central difference of two runs in double precision, and the transpose of what `vjp` gives.
        """
        if isinstance(outputs, str):
            raise TypeError("jvp takes a list of outputs")
        lower, upper, width = either_side(values, tangents)
        tables, keys = self._input
        with copy.copy(self) as exact:
            exact._open(tables, [*keys, ("run.precision", "double")], Loan(self._arrays), self._communicator)
            ends = exact.run(lower), exact.run(upper)
        return {name: (output_of(ends[1], name) - output_of(ends[0], name)) / width for name in outputs}

    def sweep(
        self,
        values: Overrides = None,
        *,
        vary: Mapping[str, Iterable[Any]] | None = None,
        cases: Cases | None = None,
        progress: bool | None = None,
    ) -> Sweep:
        """As `undula.sweep`, in memory: every combination of `vary`, for each of the `cases`, with `values` in all.

        If some cases fail, the others are run before `RunError` is raised, and `error.result` has them.
        """
        loan = Loan()
        keys = self._keys_of(values, loan)
        with self._engine_at_work(False) as (own, _):
            factors = factors_of(vary, cases, own, lambda key, value: self._keys_of({key: value}, loan)[0][1])
        if not factors and not self._repetition_key:
            raise InputError("a sweep needs `vary` or `cases`", 2)
        return self._run_all(keys, factors, loan, progress)

    @property
    def coords(self) -> dict[str, np.ndarray[Any, Any]]:
        """By axis, where an array of `shape` has its samples: on the nodes or, for shallow water, in the cells."""
        return self._coords

    @property
    def shape(self) -> tuple[int, ...]:
        """That of an array for a field, with x last."""
        return tuple(len(values) for values in reversed(self._coords.values()))

    @property
    def step(self) -> float | None:
        """The time step, unless the solver adapts it."""
        return None if self._timeline is None else self._timeline[2]

    @property
    def times(self) -> np.ndarray[Any, Any]:
        """The start, and the time after each step: where a signal that is a bare array has its samples."""
        if self._timeline is None:
            raise UndulaError("this solver adapts its steps, so their times are not known beforehand")
        start, _, step, steps = self._timeline
        return start + step * np.arange(steps + 1)

    def close(self) -> None:
        """Frees its memory, as the end of a `with` does. All ranks must call it."""
        with self._lock:
            self._engine = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<undula.Simulation: {self._description}>"

    @contextlib.contextmanager
    def _engine_at_work(self, progress: bool | None) -> Iterator[tuple[Any, Callable[[float], None]]]:
        is_root = self._communicator is None or self._communicator.rank == 0
        with self._lock, _Bar(progress if is_root else False) as bar, _raising_ours():
            if self._engine is None:
                raise UndulaError("this Simulation has been closed")
            yield self._engine, bar.show

    def _of_all_ranks(self, records: dict[str, Any]) -> dict[str, Any]:
        is_shared = self._communicator is not None and self._communicator.size > 1
        return shared_among(self._communicator, records) if is_shared else records

    def _keys_of(self, values: Overrides, loan: Loan) -> Assignments:
        return [(key, self._timed(key, value, loan)) for key, value in _assignments(values, "values", loan)]

    def _run_all(self, keys: Assignments, factors: list[Factor], loan: Loan, progress: bool | None) -> Sweep:
        sizes = {each.dimension: len(each.entries) for each in factors}
        varied = Counter(key for each in factors for key in each.labels)
        if twice := [key for key, count in varied.items() if count > 1]:
            raise InputError(f"{twice[0]!r} is varied twice", 2)
        if math.prod(sizes.values()) > engine().most_cases:
            raise InputError(f"this makes more than {engine().most_cases} cases, which is the limit", 2)
        with self._engine_at_work(progress) as (own, show):
            outputs = own.run_all([keys + more for more in combinations(factors)], loan.lent, sizes, show)
            return self._sweep_of(outputs, factors, loan)

    def _run_of(self, outputs: tuple[Any, ...], loan: Loan) -> RunInMemory:
        records, summary, recorded_input, doubts = outputs
        records = self._of_all_ranks(records)
        warn(doubt for doubt in doubts if doubt not in self._first_warnings)
        return RunInMemory(records, summary, recorded_input, self._arrays | loan.given)

    def _sweep_of(self, outputs: tuple[Any, ...], factors: list[Factor], loan: Loan) -> SweepInMemory:
        records, runs, repeated = outputs
        records = self._of_all_ranks(records)
        for name, labels in repeated.items():
            whole = [label if isinstance(label, str) else int(label) for label in labels]
            factors = [*factors, Factor(name, [[]] * len(whole), {name: whole})]
        result = SweepInMemory(records, [run[:2] for run in runs], factors, self._arrays | loan.given)
        warn(doubt for run in runs for doubt in run[2] if doubt not in self._first_warnings)
        failures = {n: why for n, run in enumerate(runs) if (why := json.loads(run[0]).get("failure"))}
        for number, why in failures.items():
            error = RunError(f"{len(failures)} of the {len(runs)} cases failed; case {number}: {why}", 3)
            error.result = result
            raise error
        return result

    def _timed(self, key: str, value: Any, loan: Loan) -> Any:
        """A signal that is a bare array has a sample for each step."""
        is_bare = isinstance(value, dict) and str(value.get("file")) in loan.given and not value.keys() & _TIMING
        if not is_signal(key) or not is_bare or self._timeline is None:
            return value
        _, _, step, steps = self._timeline
        if (count := loan.given[value["file"]].shape[-1]) not in (steps, steps + 1):
            raise InputError(
                f"values: {key}: it has {count} samples, and the Simulation's `times` are {steps + 1}; samples at "
                'another interval go as {"file": array, "every": interval}',
                2,
            )
        return {"every": step, "outside": "zero" if key.endswith(".signal") else "hold"} | value


@functools.cache
def _keys() -> Keys:
    return Keys.listed_in(engine().keys())


def _assignments(given: Overrides, argument: str, loan: Loan) -> list[tuple[str, Any]]:
    check_overrides(given, argument)
    if isinstance(given, Mapping):
        return [(key, plain(key, value, loan.add, _keys)) for key, value in given.items()]
    words = [word.partition("=") for word in given or []]
    if wrong := [key for key, equals, _ in words if not equals]:
        raise InputError(f"{argument}: expected KEY=VALUE, found {wrong[0]!r}", 2)
    return [(key, text.encode()) for key, _, text in words]


@contextlib.contextmanager
def _raising_ours() -> Iterator[None]:
    try:
        yield
    except engine().InputError as error:
        raise InputError(str(error), 2) from None
    except RuntimeError as error:
        raise RunError(str(error), 3) from None


class _Bar(contextlib.AbstractContextManager["_Bar"]):
    def __init__(self, is_wanted: bool | None) -> None:
        self._is_wanted = is_wanted
        self._shows_from = time.monotonic() + (0 if is_wanted else _SECONDS_BEFORE_BAR)
        self._bar: Any = None

    def show(self, share: float) -> None:
        if self._bar is None:
            is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
            if not (is_watched if self._is_wanted is None else self._is_wanted) or time.monotonic() < self._shows_from:
                return
            from tqdm.auto import tqdm

            layout = "{l_bar}{bar}| {remaining} left"
            self._bar = tqdm(total=1.0, initial=share, desc="undula", bar_format=layout, leave=False)
        self._bar.update(min(share, 1.0) - self._bar.n)

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
