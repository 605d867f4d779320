"""A sweep gives what its cases would give one by one, however it is shared out, stopped or resumed."""

import csv
import os
import signal
import subprocess
import time

import numpy as np
import pytest
import xarray

from harness import MPI_SETTINGS, point, probe, ricker, wave

CASE = wave(
    parameters={"c": 1, "f": 4, "size": 1},
    medium={"speed": "c"},
    time={"end": 0.5, "step": 0.005},
    source={"s": point([0.5, 0.5], {"kind": "formula", "value": "sin(2 * pi * f * t) / (t < 0.2 or c * f != 10)"})},
    monitor={"p": probe([[0.25, 0.5], [0.5, 0.75]], every=0.05)},
    exact={"u": "x"},
)
GRID = ["--vary", "parameters.c=1,1.5,2,2.25", "--vary", "parameters.f=1:6:6"]  # Case 16 divides by zero.


def table(folder):
    with open(folder / "sweep.csv", newline="") as file:
        return list(csv.DictReader(file))


def dataset(path, engine="h5netcdf"):
    return xarray.load_dataset(path, engine=engine)


def sweep(runner, *words, case=CASE, **options):
    return runner.run(case, *words, command="sweep", **options)


def test_each_case_equals_its_own_run_on_any_ranks(anywhere):
    alone = sweep(anywhere, *GRID, status=3)
    rows = table(alone.folder)
    assert [row["status"] for row in rows] == ["done"] * 16 + ["failed"] + ["done"] * 7
    assert "NaN or infinite" in rows[16]["message"]
    assert table(sweep(anywhere, *GRID, ranks=3, status=3).folder) == rows
    assert table(sweep(anywhere, *GRID, "--ranks-per-case", 2, ranks=4, status=3).folder) == rows

    traces = dataset(alone.folder / "p.h5")
    assert traces.u.dims == ("parameters.c", "parameters.f", "time", "point")
    assert traces.identical(dataset(alone.folder / "p.h5", "netcdf4"))
    assert (traces.x.values.tolist(), traces.time.units) == ([0.25, 0.5], "s")
    results = dataset(alone.folder / "sweep.h5", "netcdf4")
    for row in rows if anywhere.device == "cpu" else rows[15:18]:
        keys = {key: float(row[key]) for key in ("parameters.c", "parameters.f")}
        assert results.status.sel(keys) == row["status"]
        if row["status"] == "failed":
            assert traces.u.sel(keys).isnull().all()
            continue
        single = anywhere.run(CASE, *(f"{key}={value}" for key, value in keys.items()))
        assert np.array_equal(traces.u.sel(keys), single.read("p"))
        assert float(row["results.p.peak_u"]) == single.results["p"]["peak_u"] == results["results.p.peak_u"].sel(keys)
        assert float(row["errors.u.l2"]) == single.summary["errors"]["u"]["l2"]


@pytest.mark.parametrize(("ranks", "sent"), [(1, signal.SIGKILL), (3, signal.SIGKILL), (3, signal.SIGUSR1)])
def test_a_sweep_that_is_killed_halfway_does_only_the_rest(undula, ranks, sent):
    words = ["sweep", undula.write(CASE), "run.device=cpu", "mesh.cells=48", "time.end=6", *GRID, "--output"]
    expected = table(undula.call(*words, "whole", status=3, folder=undula.directory / "whole").folder)
    folder = undula.directory / "parts"
    command = undula.command_line([*words, folder], ranks)
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def done():
        return [path for path in folder.glob("*/summary.json") if '"done"' in path.read_text()]

    with subprocess.Popen(command, env=os.environ | MPI_SETTINGS, **quiet) as process:
        while process.poll() is None and len(done()) < 7:
            time.sleep(0.001)
        if sent == signal.SIGKILL and ranks > 1:
            subprocess.run(["pkill", "-KILL", "-f", f"^{command[3]} .*{folder}$"], check=True)
        process.send_signal(sent)
    finished = {path: path.stat().st_mtime_ns for path in done()}
    assert 7 <= len(finished) < 23
    result = undula.call(*words, folder, "--resume", ranks=ranks, status=3)
    assert f"{len(finished)} of them earlier" in result.out
    assert table(folder) == expected
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert dataset(folder / "p.h5").equals(dataset(undula.directory / "whole/p.h5"))


def test_a_wall_time_stops_it_between_cases_and_other_physics_is_not_resumed(undula):
    words = ["sweep", undula.write(CASE), "run.device=cpu", "time.end=0.1", "--output", "out", "--vary"]
    undula.call(*words, "f=1,2,3", "--wall-time", "0.001s", status=75, env={"OMP_NUM_THREADS": "1"})
    assert [row["status"] for row in table(undula.directory / "out")] == ["done", "pending", "pending"]
    assert "holds results" in undula.call(*words, "f=1,2,3", status=2).err
    assert "parameters.f was 1, and is now 0" in undula.call(*words, "f=0,2,3", "--resume", status=2).err
    assert "4 of 4 done, 1 of them earlier" in undula.call(*words, "f=1,2,3,4", "--resume").out
    (undula.directory / "out/case_0003/mine.txt").write_text("kept")
    undula.call(*words, "f=5", "--overwrite")
    assert sorted(path.name for path in (undula.directory / "out").glob("case_*")) == ["case_0000", "case_0003"]


@pytest.mark.parametrize("first", [0, 1])
def test_shards_fill_one_folder(undula, first):
    words = ["sweep", undula.write(CASE), "run.device=cpu", "--vary", "f=1:5:5", "--output"]
    undula.call(*words, "whole")
    commands = [undula.command_line([*words, "parts", "--shard", f"{n + first}/3"]) for n in range(3)]
    jobs = [subprocess.Popen(command, cwd=undula.directory, stdout=subprocess.DEVNULL) for command in commands]
    assert [job.wait() for job in jobs] == [0] * 3
    assert table(undula.directory / "parts") == table(undula.directory / "whole")
    assert "holds results" in undula.call(*words, "parts", "--shard", "1/3", status=2).err
    undula.call(*words, "parts", "--shard", "1/3", "--overwrite")
    assert table(undula.directory / "parts") == table(undula.directory / "whole")


def test_coordinates_that_differ_become_arrays(undula):
    case = CASE | {"time": {"end": 0.1}, "monitor": {"movie": {"kind": "snapshot"}}}
    result = sweep(undula, "--vary", "mesh.cells=[8,8],[16,8]", "--vary", "boundary.all=neumann,'pml'", case=case)
    movie = dataset(result.folder / "movie.h5")
    assert movie.u.dims == ("mesh.cells", "boundary.all", "time", "y", "x_index")
    coarse = movie.sel({"mesh.cells": "[8,8]", "boundary.all": "pml"})
    assert "x" in coarse.coords
    assert np.array_equal(coarse.x, [*np.linspace(0, 1, 9), *[np.nan] * 8], equal_nan=True)
    assert np.array_equal(coarse.u[..., :9], result.read("case_0001/movie"))


CLEAN = 'parameters.c,source.s.position,name\n1.5,"[0.5, 0.25]",left\n2,"[0.25, 0.5]",right\n'


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My cases, second try\n\n" + CLEAN.replace("\n", "\n,,\n"),
        "Parameters.C;source.s.position;Name\n1,5;[0.5, 0.25];left\n2;[0.25, 0.5];right",
        "# cases\n\tc\tsource.s.position\tname\n\t1.5 \t[0.5, 0.25]\tleft\n\t+2.0\t[0.25, 0.5]\tright\n",
    ],
    ids=["windows", "title", "semicolons", "tabs"],
)
def test_a_table_of_cases_reads_as_users_save_it(undula, text):
    tables = []
    for content in (CLEAN, text):
        (undula.directory / "cases.csv").write_text(content)
        result = sweep(undula, "--cases", "cases.csv", "--vary", "f=1,2")
        tables.append(table(result.folder))
    assert tables[0] == tables[1]
    assert [row["parameters.c"] for row in tables[0]] == ["1.5", "1.5", "2", "2"]
    assert dataset(result.folder / "p.h5").name.values.tolist() == ["left", "right"]


def test_users_text_stays_text_and_its_table_runs_again(undula):
    (undula.directory / "cases.csv").write_text('initial.u,note\n-x^2,"=cmd|""/c x""!A1, ../é"\n-1,@home\n')
    first = sweep(undula, "--cases", "cases.csv")
    rows = table(first.folder)
    assert [(row["initial.u"], row["note"]) for row in rows] == [("'-x^2", '\'=cmd|"/c x"!A1, ../é'), ("-1", "'@home")]
    assert dataset(first.folder / "sweep.h5")["initial.u"].values.tolist() == ["-x^2", "-1"]
    assert sorted(path.name for path in first.folder.iterdir() if path.is_dir()) == ["case_0000", "case_0001"]
    assert table(sweep(undula, "--cases", first.folder / "sweep.csv").folder) == rows


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        (["--vary", "c=1,-1,2"], "", "case_0001 (parameters.c=-1): "),
        (["--vary", "parameters.k=1"], "", "defines no parameter"),
        (["--vary", "c=1:2"], "", "FROM:TO:COUNT"),
        (["--vary", "c=1,,2"], "", "is empty"),
        (["--vary", "c=1", "--vary", "parameters.c=2"], "", "varied twice"),
        (["--vary", "c=1:2:1000", "--vary", "f=1:2:1000"], "", "more than 100000 cases"),
        (["--vary", "c=1", "--ranks-per-case", 2], "", "does not divide"),
        (["--vary", "c=1", "--shard", "3/2"], "", "expected I/N"),
        ([], "", "needs --vary"),
        (["--cases", "cases.csv"], "1,2\n", "no header of keys"),
        (["--cases", "cases.csv"], "c,f\n", "no case below"),
        (["--cases", "cases.csv"], "c,mesh.cells\n1,[8,8]\n", "line 2: it has 3 cells"),
        (["--cases", "cases.csv"], "c;f\n1,500;2\n", "decimals or thousands"),
        (["--cases", "cases.csv"], 'name,c\n"slow\nwater",1\nthe end\n', "line 4: it sets no key"),
        (["--cases", "cases.csv"], "c,TIME.START\n1,(0.05)\n", "may mean that it is negative"),
    ],
)
def test_nothing_runs_unless_every_case_is_valid(undula, words, text, message):
    (undula.directory / "cases.csv").write_text(text)
    assert message in undula.refuse(CASE, *words, command="sweep")


def test_a_sketch_holds_the_medium_and_the_worked_out_input(undula):
    case = CASE | {"medium": {"speed": "1 + x"}, "source": {"s": point(["size / 4", 0.5], ricker(2))}}
    undula.call("check", undula.write(case), "--sketch", "sketch.h5")
    sketch = dataset(undula.directory / "sketch.h5")
    assert np.allclose(sketch.speed, 1 + sketch.x.values)
    assert '"position": [\n          0.25,' in sketch.attrs["layout"]
    assert "exists" in undula.call("check", undula.write(case), "--sketch", "sketch.h5", status=2).err
