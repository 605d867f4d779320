"""Fields from arrays in files, and signals."""

import h5py
import numpy as np
import pytest

from exact import ricker_wavelet
from harness import point, ricker, snapshot, wave

X, Y = np.linspace(-1, 2, 13), np.linspace(-0.5, 1.5, 11)
PLACED = {"origin": [-1, -0.5], "spacing": [0.25, 0.2]}


def bilinear(x, y):
    return 20 + 4 * x + 10 * y + 40 * x * y


ARRAY = bilinear(X[None, :], Y[:, None]).round()


def loaded(undula, field, *words, **options):
    """The field as the program samples it, and the nodes' coordinates."""
    case = wave(time={"end": 0}, run={"precision": "double"}, initial={"u": field}, monitor={"f": snapshot()})
    result = undula.run(case, "mesh.cells=[24,18]", *words, **options)
    return result.read("f")[0], result.read("f", "x")[None, :], result.read("f", "y")[:, None]


def save(directory, form):
    """ARRAY in one of the forms that users have, and the table that reads it."""
    if form.startswith("npy"):
        array = {"npy": ARRAY, "npy fortran": np.asfortranarray(ARRAY, "f4"), "npy big int": ARRAY.astype(">i2")}[form]
        with open(directory / "a.NPY", "wb") as file:
            np.save(file, array)
        return {"file": "a.NPY"} | PLACED
    if form == "raw":
        ARRAY.T.astype("<f4").tofile(directory / "a.bin")
        return {"file": "a.bin", "type": "float32", "shape": [13, 11], "axes": ["x", "y"]} | PLACED
    if form == "raw big":
        (directory / "a.bin").write_bytes(b"header" + ARRAY.astype(">f8").tobytes())
        return {"file": "a.bin", "type": "float64", "shape": [11, 13], "byte_order": "big", "header_bytes": 6} | PLACED
    with h5py.File(directory / "a.h5", "w") as file:
        if form == "hdf5":
            file.create_dataset("model/vp", data=ARRAY, compression="gzip")
            file["other"] = -ARRAY
            return {"file": "a.h5", "dataset": "model/vp"} | PLACED
        file["vp"] = ARRAY.T[:, ::-1]
        for n, (name, values) in enumerate((("x", X), ("depth", Y[::-1]))):
            file[name] = values
            file[name].make_scale()
            file["vp"].dims[n].attach_scale(file[name])
        return {"file": "a.h5"}


@pytest.mark.parametrize("form", ["npy", "npy fortran", "npy big int", "raw", "raw big", "hdf5", "hdf5 with scales"])
def test_every_format_gives_the_same_field(undula, form):
    u, x, y = loaded(undula, save(undula.directory, form))
    assert u == pytest.approx(bilinear(x, y), rel=1e-12)


def test_each_rank_reads_its_own_part(anywhere):
    u, x, y = loaded(anywhere, save(anywhere.directory, "raw"), ranks=4)
    assert u == pytest.approx(bilinear(x, y), rel=1e-12)


def test_a_file_much_finer_than_the_mesh_is_read_in_pieces(undula):
    fine = np.linspace(0, 1, 2501)
    np.save(undula.directory / "a.npy", bilinear(fine[None, :], fine[:, None]).astype("f4"))
    u, x, y = loaded(undula, {"file": "a.npy", "spacing": 1 / 2500})
    assert u == pytest.approx(bilinear(x, y), rel=1e-6)


def test_nearest_and_edge(undula):
    table = save(undula.directory, "npy")
    u, x, y = loaded(undula, table | {"interpolation": "nearest"}, "mesh.cells=[7,9]")
    assert u == pytest.approx(
        bilinear(X[np.abs(x.T - X).argmin(1)][None, :], Y[np.abs(y + 1e-9 - Y).argmin(1)][:, None])
    )
    u, x, y = loaded(undula, table | {"outside": "edge"}, "mesh.upper=[3,1]")
    assert u == pytest.approx(bilinear(np.minimum(x, 2), y))
    message = undula.refuse(wave(initial={"u": table}), "mesh.upper=[2.13,1]")
    assert "the file covers x from -1 to 2" in message


def test_an_array_with_no_place_spans_the_mesh_and_a_doubtful_one_is_reported(undula):
    values = np.random.default_rng(1).random((19, 25))
    np.save(undula.directory / "a.npy", values)
    assert np.array_equal(loaded(undula, {"file": "a.npy"})[0], values)
    assert "stretched over the mesh" in undula.run(wave(initial={"u": {"file": "a.npy"}})).err


def test_a_snapshot_can_start_another_run(undula):
    first = undula.run(wave(run={"precision": "double"}, initial={"u": "x * y"}, monitor={"f": snapshot(every=0.125)}))
    for table, index in (({}, -1), ({"index": 1}, 1)):
        u, _, _ = loaded(undula, {"file": first.folder / "f.h5"} | table, "mesh.cells=32")
        assert np.array_equal(u, first.read("f")[index])


def test_files_are_found_beside_the_input_and_then_in_the_data_folder(undula):
    (undula.directory / "data").mkdir()
    table = save(undula.directory / "data", "npy")
    assert "does not exist" in undula.refuse(wave(initial={"u": table}))
    assert loaded(undula, table, "run.data=data")[0][0, 0] == pytest.approx(20)
    np.save(undula.directory / "b.npy", -ARRAY)
    (undula.directory / "b.npy").rename(undula.directory / "a.NPY")
    assert loaded(undula, table, "run.data=data")[0][0, 0] == pytest.approx(-20)


def test_faulty_arrays_are_refused(undula):
    folder = undula.directory
    np.save(folder / "cube.npy", np.ones((3, 4, 5)))
    np.save(folder / "complex.npy", np.ones((4, 5), complex))
    np.save(folder / "hole.npy", np.where(np.eye(33) * np.arange(33) == 16, np.nan, 1))
    (folder / "cut.npy").write_bytes((folder / "hole.npy").read_bytes()[:-8])
    (folder / "text.npy").write_text("1 2\n3 4\n")
    (folder / "text.h5").write_text("1 2\n3 4\n")
    (folder / "a.dat").write_bytes(bytes(16))
    save(folder, "hdf5")
    for table, message in [
        ({"file": "cube.npy"}, "shape [3, 4, 5]; expected 2 axes"),
        ({"file": "cube.npy", "index": 3}, "not among the array's 3 slices"),
        ({"file": "complex.npy"}, '"<c16" values'),
        ({"file": "hole.npy"}, "found NaN at x = 0.5, y = 0.5"),
        ({"file": "hole.npy", "axes": ["x", "z"]}, "expected each of y, x once"),
        ({"file": "cut.npy"}, "is too short"),
        ({"file": "text.npy"}, "was not written by numpy.save"),
        ({"file": "text.h5"}, "cannot read"),
        ({"file": "a.dat"}, "needs type and shape"),
        ({"file": "a.dat", "type": "int8", "shape": [3, 3]}, "is too long"),
        ({"file": "a.h5"}, "needs a dataset"),
        ({"file": "a.h5", "dataset": "model/vs"}, 'did you mean "model/vp"?'),
    ]:
        assert message in undula.refuse(wave(medium={"speed": table}))


def emitted(undula, signal):
    """The signal at each step but the first, from the second difference of the field's mean in a periodic box."""
    case = wave(
        mesh={"lower": [0, 0], "upper": [1, 1], "cells": 4},
        time={"end": 2, "step": 0.01},
        scheme={"dispersion_transform": False},
        run={"precision": "double"},
        boundary={"all": "periodic"},
        source={"s": point([0.5, 0.5], signal)},
        monitor={"f": snapshot(every=0.01)},
    )
    return np.diff(undula.run(case).read("f").mean(axis=(1, 2)), 2) / 0.01**2


T = np.arange(1, 200) * 0.01
WIDTH = 2 / 5 / np.sqrt(8 * np.log(2))


@pytest.mark.parametrize(
    ("signal", "expected"),
    [
        (ricker(2, amplitude=3), 3 * ricker_wavelet(T, 2, 0.75)),
        (
            {"kind": "pulse", "frequency": 5, "cycles": 2, "delay": 1},
            np.sin(10 * np.pi * (T - 1)) * np.exp(-((T - 1) ** 2) / (2 * WIDTH**2)),
        ),
        (
            {"kind": "continuous", "frequency": 3, "phase": 1},
            np.sin(6 * np.pi * T + 1) * np.sin(np.pi / 2 * np.minimum(T, 1)) ** 2,
        ),
        ("t * cos(t)", T * np.cos(T)),
        ({"kind": "formula", "value": "2 * t"}, 2 * T),
    ],
    ids=["ricker", "pulse", "continuous", "formula", "formula table"],
)
def test_a_signal_has_its_documented_shape(undula, signal, expected):
    assert emitted(undula, signal) == pytest.approx(expected, abs=1e-9)


def test_a_pulse_falls_to_a_tenth_at_the_ends_of_its_band(undula):
    values = emitted(undula, {"kind": "pulse", "band": [6, 14]})
    spectrum = np.abs(np.exp(2j * np.pi * np.outer([6, 10, 14], T)) @ values)
    assert spectrum / spectrum[1] == pytest.approx([0.1, 1, 0.1], rel=1e-3)


def test_a_signal_from_a_table(undula):
    (undula.directory / "s.csv").write_bytes(
        b"Shot 4\r\n\r\nA;Time (ms);B\r\n1;0;0,5\r\n2;1000;2,5\r\n\r\n4;1500;1\r\n"
    )
    table = {"file": "s.csv", "time_unit": "ms"}
    times = [0, 1, 1.5]
    assert emitted(undula, table | {"outside": "hold", "scale": 2}) == pytest.approx(np.interp(T, times, [1, 5, 2]))
    assert emitted(undula, table | {"outside": "zero", "column": "a", "interpolation": "step"}) == pytest.approx(
        np.select([T < 0.999, T < 1.499, T < 1.501], [1, 2, 4]), abs=1e-9
    )
    for more, message in [
        ({}, "covers times from 0 to 1.5, but the run goes from 0 to 2"),
        ({"column": "c"}, 'has no column "c"'),
        ({"column": 4}, "column 4 holds no values"),
    ]:
        assert message in undula.refuse(wave(time={"end": 2}, source={"s": point([0.5, 0.5], table | more)}))
    (undula.directory / "s.csv").write_text("0 1\n2 1\n1 1\n")
    assert "line 3: times must rise" in undula.refuse(wave(source={"s": point([0.5, 0.5], table)}))


@pytest.mark.parametrize(("header", "end"), [("Time (ms)", 4000), ("time,v\n(min)", 4 / 60)])
def test_times_headed_with_a_unit_are_not_taken_for_seconds(undula, header, end):
    (undula.directory / "s.csv").write_text(f"{header},v\n0,0\n{end},8\n", encoding="utf-8")
    assert emitted(undula, {"file": "s.csv"}) == pytest.approx(2 * T)


def test_a_first_column_of_text_is_passed_over(undula):
    (undula.directory / "s.csv").write_text("station,time,v\nA 1,0,0\nA 1,4,8\n")
    assert emitted(undula, {"file": "s.csv"}) == pytest.approx(2 * T)


@pytest.mark.parametrize("attribute", ["_FillValue", "missing_value"])
def test_a_value_marked_as_missing_is_not_taken_for_data(undula, attribute):
    values = np.ones((33, 33))
    values[16, 8] = -9999
    with h5py.File(undula.directory / "u.h5", "w") as file:
        file.create_dataset("u", data=values).attrs[attribute] = -9999.0
    assert "found NaN at x = 0.25, y = 0.5" in undula.refuse(wave(initial={"u": {"file": "u.h5"}}))
