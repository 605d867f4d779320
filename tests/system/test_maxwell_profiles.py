"""Sources whose shapes are formulas, arrays, or the fields of another run."""

import numpy as np
import pytest

from harness import maxwell, pulse, relative_error

SIGNAL = pulse(0.8, 1.2)


def plane(axis, place, reach, **more):
    lower, upper = (np.where(np.arange(len(reach)) == axis, place, sign * np.array(reach)) for sign in (-1, 1))
    return {"lower": lower, "upper": upper} | more


def seen(axis, place, reach):
    return plane(axis, place, reach, kind="frequency_field", frequencies=[1], fields=["Ex", "Ey", "Ez"])


def test_a_sheet_takes_an_array_as_it_does_a_formula(undula, tmp_path):
    x, z = np.meshgrid(np.linspace(-0.5, 0.5, 11), np.linspace(-0.3, 0.3, 7))
    np.save(tmp_path / "shape.npy", 1 + x - 3 * z)
    case = maxwell([-0.8] * 3, [0.8] * 3, 0.1, 25, monitor={"f": seen(1, 0.5, [0.8] * 3)})
    sheet = plane(1, 0, [0.5, 0, 0.3], kind="sheet", polarization="x", signal=SIGNAL)
    runs = [
        undula.run(case | {"source": {"s": sheet | {"profile": each}}})
        for each in ("1 + x - 3 * z", {"file": "shape.npy"})
    ]
    assert relative_error(*(each.read_complex("f", "Ex") for each in runs)) < 1e-5
    assert "stretched" not in runs[1].err


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_given_field_is_launched_one_way_with_its_power(anywhere, axis):
    first, second = (name for name in "xyz" if name != "xyz"[axis])
    reach = np.where(np.arange(3) == axis, 0.3, 2.5)
    envelope = f"exp(-({first}^2 + {second}^2))"
    vortex = {f"E{first}": f"{first} * {envelope}", f"E{first}_im": f"0.5 * {second} * {envelope}"}
    source = {"kind": "field", "direction": "-" + "xyz"[axis], "position": 0.1, "signal": SIGNAL} | vortex
    case = maxwell(-reach, reach, 0.1, 35, source={"s": source}, monitor={"f": seen(axis, 0.1, reach)})
    for name, place in (("ahead", -0.2), ("behind", 0.2)):
        case["monitor"][name] = plane(axis, place, reach, kind="flux", frequencies=[0.85, 1, 1.15])
    result = anywhere.run(case)
    assert result.read("ahead", "flux") == pytest.approx(-1, abs=5e-3)
    assert np.abs(result.read("behind", "flux")).max() < 1e-4
    u, v = np.meshgrid(result.read("f", first + "_half"), result.read("f", second))
    assert (
        relative_error(result.read_complex("f", "E" + first).squeeze(), (u + 0.5j * v) * np.exp(-(u**2 + v**2))) < 0.02
    )


@pytest.mark.parametrize("polarization", ["z", "y"])
def test_a_run_goes_on_from_the_plane_of_another(undula, polarization):
    beam = {"kind": "gaussian_beam", "direction": [1, 0.2], "position": -1, "focus": [0, 0], "waist": 1.2}
    whole = maxwell([-1.2, -5], [3, 5], 0.05, 60, material={"glass": {"index": 1.2}})
    whole["object"] = [{"shape": "cylinder", "center": [-0.3, 0.2], "radius": 0.4, "material": "glass"}]
    whole["source"] = {"s": beam | {"polarization": polarization, "signal": SIGNAL}}
    whole["monitor"] = {"near": seen(0, 0.8, [0, 5]), "far": seen(0, 2.5, [0, 2])}
    first = undula.run(whole)
    source = {"kind": "field", "direction": "x", "position": 0.8, "file": first.folder / "near.h5", "signal": SIGNAL}
    rest = undula.run(
        maxwell([0.5, -6], [3, 6], 0.05, 60, source={"s": source}, monitor={"far": whole["monitor"]["far"]})
    )
    error = relative_error(*(each.read_complex("far", "E" + polarization) for each in (rest, first)))
    print(f"figure: from another run's plane: {error:.2%}")
    assert error < 0.02


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({}, "either a file, or parts"),
        ({"Ex": 1}, "follows from the other two"),
        ({"file": "case.toml"}, "no output of"),
        ({"Ez": "sqrt(y)"}, "not finite at"),
    ],
)
def test_a_field_that_cannot_be_launched_is_refused(undula, more, message):
    source = {"kind": "field", "direction": "x", "position": 0, "signal": SIGNAL} | more
    assert message in undula.refuse(maxwell([-1, -1], [1, 1], 0.1, 1, source={"s": source}))
