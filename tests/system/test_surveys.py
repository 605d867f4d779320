"""SEG-Y in and out, and surveys of many shots."""

import os
import subprocess
import time

import numpy as np
import pytest
import segyio

from harness import ROOT, point, probe, relative_error, ricker, snapshot, wave


def read_back(runner, array, shape, **options):
    """An array as the solver sees it on a mesh of that shape, slowest axis first."""
    mesh = {"lower": [0] * len(shape), "upper": [n - 1 for n in shape[::-1]], "spacing": 1}
    case = wave(
        mesh=mesh, time={"end": 0}, initial={"u": array}, boundary={"all": "neumann"}, monitor={"u": snapshot()}
    )
    return runner.run(case, **options).read("u")[0]


@pytest.mark.parametrize("name", ["f3_Format1msb", "f3_Format5msb", "f3_Format5lsb"])
def test_the_f3_crop_reads_the_same_in_each_format(undula, data, name):
    with segyio.open(data("segy/f3_Format5msb.sgy")) as file:
        cube = segyio.tools.cube(file)
    assert (cube.min(), cube.max(), cube.sum(dtype=float)) == (-10239, 10827, 780251)
    array = {"file": data(f"segy/{name}.sgy")}
    assert np.array_equal(read_back(undula, array, (75, 414)), cube.reshape(414, 75).T)
    assert np.array_equal(read_back(undula, array, (75, 23, 18), ranks=2), cube.transpose(2, 0, 1))


def write_model(path, cube, endian="big", numbered=True, kind=5):
    spec = segyio.spec()
    spec.format, spec.endian, spec.samples = kind, endian, range(cube.shape[-1])
    spec.tracecount = cube.size // cube.shape[-1]
    with segyio.create(path, spec) as file:
        for n, trace in enumerate(cube.reshape(spec.tracecount, -1).astype(file.dtype)):
            file.header[n] = {189: 10 + n // cube.shape[-2], 193: 5 + n % cube.shape[-2]} if numbered else {}
            file.trace[n] = trace
    return path


CUBE = np.random.default_rng(3).integers(1500, 4000, (5, 6, 7)) / 4


@pytest.mark.parametrize(("endian", "kind"), [("big", 1), ("big", 5), ("little", 1), ("little", 5)])
def test_a_model_is_read_in_any_byte_order(undula, endian, kind):
    path = write_model(undula.directory / "Model.SEGY", CUBE, endian, kind=kind)
    assert np.array_equal(read_back(undula, {"file": path}, (7, 5, 6)), CUBE.transpose(2, 0, 1))


@pytest.mark.parametrize(("endian", "kind"), [("big", 3), ("little", 6)])
def test_a_model_may_have_integers_or_doubles(undula, endian, kind):
    path = write_model(undula.directory / "m.sgy", -4 * CUBE, endian, kind=kind)
    assert np.array_equal(read_back(undula, {"file": path}, (7, 5, 6)), -4 * CUBE.transpose(2, 0, 1))


@pytest.mark.parametrize("order", ["crosslines first", "falling", "shuffled"])
def test_a_cube_is_placed_by_its_line_numbers_in_any_order(undula, order):
    traces = np.arange(30).reshape(5, 6)
    traces = {"crosslines first": traces.T, "falling": traces[::-1]}.get(order, traces * 7 % 30).ravel()
    path = write_model(undula.directory / "m.sgy", CUBE.reshape(30, 7)[traces], numbered=False)
    with segyio.open(path, "r+", ignore_geometry=True) as file:
        for n, trace in enumerate(traces):
            file.header[n] = {189: 10 + 2 * (trace // 6), 193: 5 + trace % 6}
    assert np.array_equal(read_back(undula, {"file": path}, (7, 5, 6)), CUBE.transpose(2, 0, 1))


def test_a_model_without_line_numbers_takes_a_shape_and_axes(undula):
    array = {"file": write_model(undula.directory / "m.sgy", CUBE, numbered=False), "shape": [5, 6, 7]}
    assert np.array_equal(read_back(undula, array | {"axes": ["x", "y", "z"]}, (7, 6, 5)), CUBE.T)


@pytest.mark.parametrize(
    ("lost", "upper", "more", "message"),
    [
        (10, [5, 4, 6], {}, "is truncated"),
        (9000, [5, 4, 6], {}, "is truncated"),
        (240 + 28, [5, 4, 6], {}, "may be truncated"),
        (240 + 28, [29, 6], {}, "its shape does not match: it has 29 samples along x and the mesh 30"),
        (0, [4, 5, 6], {}, "its shape does not match"),
        (0, [5, 4, 9], {"spacing": 1}, "the file covers z from 0 to 6"),
        (0, [5, 4, 6], {"shape": [4, 6, 7]}, "which is not the shape"),
    ],
)
def test_a_model_that_is_cut_short_or_does_not_fit_is_refused(undula, lost, upper, more, message):
    path = write_model(undula.directory / "m.sgy", CUBE)
    os.truncate(path, path.stat().st_size - lost)
    mesh = {"lower": [0] * len(upper), "upper": upper, "spacing": 1}
    assert message in undula.refuse(wave(mesh=mesh, medium={"speed": {"file": path} | more}))


def survey(**gather):
    return wave(
        mesh={"lower": [0, 0], "upper": [600, 300], "spacing": 10},
        time={"end": 0.3},
        medium={"speed": "1500 + 2 * y + x / 3"},
        survey={"shots": "shots.csv", "signal": ricker(10)},
        monitor={"line": {"kind": "gather", "receivers": "receivers.csv", "every": 0.004} | gather},
    )


def write_tables(runner, shots="Shot,X,Depth\n7,100.25,20\n9,433,35.5\n", receivers="x z\n50 10\n250.5 10\n550 40\n"):
    (runner.directory / "shots.csv").write_text(shots)
    (runner.directory / "receivers.csv").write_text(receivers)


def headers(path, *fields):
    with segyio.open(path, ignore_geometry=True) as file:
        return [file.attributes(field)[:].tolist() for field in fields]


def test_each_shot_of_a_survey_is_its_own_run_and_segyio_reads_the_gathers(anywhere):
    write_tables(anywhere)
    result = anywhere.run(survey())
    with segyio.open(result.folder / "line.sgy", ignore_geometry=True) as file:
        assert np.array_equal(file.samples, 4.0 * np.arange(76))
        assert b"SHOT GATHERS OF UNDULA" in bytes(file.text[0])
        traces = file.trace.raw[:].reshape(2, 3, 76)
    assert headers(result.folder / "line.sgy", 9, 13, 71, 73, 49, 81, 41, 37) == [
        [7, 7, 7, 9, 9, 9],
        [1, 2, 3] * 2,
        [-100] * 6,
        [10025] * 3 + [43300] * 3,
        [2000] * 3 + [3550] * 3,
        [5000, 25050, 55000] * 2,
        [-1000, -1000, -4000] * 2,
        [-50, 150, 450, -383, -183, 117],
    ]
    single = survey() | {"survey": {}, "source": {"s": point([433, 35.5], ricker(10))}}
    single["monitor"] = {"p": probe([[50, 10], [250.5, 10], [550, 40]], every=0.004)}
    expected = anywhere.run(single).read("p").astype("f4")
    assert expected.any()
    assert np.array_equal(traces[1], expected.T)
    assert np.array_equal(result.read("line")[1], expected)
    assert np.array_equal(anywhere.run(survey(), "survey.shot=9").read("line"), expected)
    side_by_side = anywhere.run(survey(), command="sweep", ranks=2)
    assert (side_by_side.folder / "line.sgy").read_bytes() == (result.folder / "line.sgy").read_bytes()


@pytest.mark.parametrize(
    ("units", "length", "time", "expected"),
    [
        ("km", 1e-3, 1, [-100, 30000, 600, 41250, 113, 1]),
        ("ms", 1, 1e3, [-100, 30000, 600, 41250, 113, 1]),
        ("natural", 1e-3, 1, [-10000, 3000, 60, 4125, 1125, 0]),
        ("si", 1e-4, 1, [-10000, 300, 6, 413, 113, 1]),
    ],
)
def test_a_gather_keeps_its_positions_and_times_in_any_units(undula, units, length, time, expected):
    case = wave(
        units=units,
        mesh={"lower": [0, 0], "upper": [600 * length, 200 * length], "spacing": 20 * length},
        time={"end": 0.1 * time},
        medium={"speed": 1500 * length / time},
        source={"s": point([300 * length, 6 * length], ricker(4 / time))},
        monitor={"g": {"kind": "gather", "receivers": [[412.504 * length, 0]], "every": 0.004 * time}},
    )
    path = undula.run(case).folder / "g.sgy"
    with segyio.open(path, ignore_geometry=True) as file:
        assert np.array_equal(file.samples, 4.0 * np.arange(26))
        assert [*(file.header[0][byte] for byte in (71, 73, 49, 81, 37)), file.bin[3255]] == expected


def test_receivers_may_follow_the_shot_or_be_listed_for_each(undula):
    write_tables(undula, "sx,sy,sz\n100,0,20\n500,0,20\n", "shot;rx;rz\n2;30;5\n1;40;5\n2;60;5\n")
    assert headers(undula.run(survey()).folder / "line.sgy", 9, 81) == [[1, 2, 2], [4000, 3000, 6000]]
    streamer = survey(receivers={"from": [50, 8], "to": [150, 8], "count": 3}, relative="true")
    folder = undula.run(streamer, "--vary", "scheme.order=4,8", command="sweep").folder
    assert headers(folder / "set_0001/line.sgy", 37, 41) == [[50, 100, 150, 50, 100], [-800] * 5]


@pytest.mark.parametrize(
    ("tables", "words", "message"),
    [
        ({"shots": "x,y\n100,20\n\n700,20\n"}, [], 'shots.csv", line 4 lies outside the mesh'),
        ({"shots": "shot,x,y\n1,100,20\n1,200,20\n"}, [], "a whole number of its own"),
        ({"shots": "x (km),y (km)\n0.7,0.02\n"}, [], "line 2 lies outside the mesh"),
        ({"shots": "1,100,20\n2,200,20\n"}, [], "3 columns of coordinates"),
        ({"receivers": "shot,x,y\n7,100,20\n"}, [], "shot 9 has no receiver"),
        ({}, ["survey.shot=8"], "there is no shot 8"),
        ({}, ["monitor.line.every=1.5e-6"], "SEG-Y takes whole ones"),
    ],
)
def test_a_bad_survey_is_refused_before_any_shot(undula, tables, words, message):
    write_tables(undula, **tables)
    assert message in undula.refuse(survey(), *words)


def test_a_survey_reads_its_model_once(undula):
    write_tables(undula, "x,y\n" + "300,20\n" * 30)
    speed = np.full((31, 61), 1500.0)
    np.save(undula.directory / "speed.npy", speed)
    case = undula.write(survey() | {"medium": {"speed": {"file": "speed.npy"}}})
    command = undula.command_line([case, "run.device=cpu", "--output", "out"])
    with subprocess.Popen(command, cwd=undula.directory, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (undula.directory / "out").exists():
            time.sleep(0.001)
        np.save(undula.directory / "other.npy", speed + 99)
        # With the old one's size and time, it passes for unchanged, and so shows whether it is read again.
        old = (undula.directory / "speed.npy").stat()
        os.utime(undula.directory / "other.npy", ns=(old.st_atime_ns, old.st_mtime_ns))
        os.rename(undula.directory / "other.npy", undula.directory / "speed.npy")
        assert not (undula.directory / "out/case_0029").exists()
    with segyio.open(undula.directory / "out/line.sgy", ignore_geometry=True) as file:
        assert np.array_equal(file.trace[0], file.trace[87])


def test_source_and_receiver_can_be_swapped_on_marmousi(anywhere, data):
    a, b = [8403.3, 47.2], [9411.9, 843.6]
    words = [f"run.data={data('marmousi').parent}", "run.precision=double", "time.step=1e-3"]
    words += ["mesh.lower=[8200, 0]", "mesh.upper=[9700, 1200]"]
    path = ROOT / "inputs/validation/marmousi.toml"
    there, back = (
        anywhere.run(path, *words, f"source.shot.position={start}", f"monitor.gather.points={[end]}").read("gather")
        for start, end in ((a, b), (b, a))
    )
    print(f"figure: reciprocity {relative_error(there, back):.1e}")
    assert relative_error(there, back) < 1e-6
