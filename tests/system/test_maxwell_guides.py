"""Bent and leaky modes, modes chosen by their polarisation, and guides with sloped walls."""

import numpy as np
import pytest
from scipy import optimize
from scipy.integrate import solve_ivp
from test_maxwell_ports import box, modes, section, slab

from exact import slab_index
from harness import maxwell, pulse, snapshot

K = 2 * np.pi


def complex_index(result, name="m"):
    return result.read(name, "effective_index") + 1j * result.read(name, "extinction")


def assert_root(found, mismatch, label):
    exact = optimize.newton(mismatch, found * (1 + 1e-4), tol=1e-12)
    print(
        f"figure: {label}: {exact:.6g}, off by {abs(found - exact):.1e}, its loss by {found.imag / exact.imag - 1:+.1%}"
    )
    assert abs(found - exact) < 1e-3
    assert found.imag == pytest.approx(exact.imag, rel=0.05)


def bent_slab_mismatch(radius, core, width, has_hz):
    """Bessel's equation of complex order, integrated from within the bend and from far out along a complex ray."""

    def ratio(order, index, start, end, slope):
        def rates(s, y):
            r = start + s * (end - start)
            return [(end - start) * ((order / r) ** 2 - (K * index) ** 2 - y[0] / r - y[0] ** 2)]

        return solve_ivp(rates, [0, 1], [complex(slope)], rtol=1e-9, atol=1e-9).y[0, -1]

    def mismatch(index):
        order, inner, outer = K * index * radius, radius - width / 2, radius + width / 2
        jump = core**2 if has_hz else 1
        within = ratio(order, core, inner, outer, jump * ratio(order, 1, inner / 3, inner, 3 * order / inner))
        return within / jump - ratio(order, 1, outer + 6 + 6j, outer, 1j * K)

    return mismatch


@pytest.mark.parametrize("polarization", ["Ez", "Hz"])
@pytest.mark.parametrize(
    ("radius", "core", "width", "reach"), [(2, 1.5, 0.3, 0.9), (-30, 1.05, 1, 3), (1.2, 2, 0.2, 0.7)]
)
def test_a_bent_slab_has_the_exact_complex_index(undula, polarization, radius, core, width, reach):
    guide = [box([-1, -width / 2], [1, width / 2])]
    keys = {"bend_radius": radius, "polarization": polarization}
    result = undula.run(section([reach], width / 60, guide, {"core": {"index": core}}, [1], 1, **keys))
    mismatch = bent_slab_mismatch(abs(radius), core, width, polarization == "Hz")
    assert_root(complex_index(result)[0, 0], mismatch, f"a bend of {radius}, {polarization}")


@pytest.mark.parametrize("polarization", ["Ez", "Hz"])
@pytest.mark.parametrize("gap", [0.1, 0.4])
def test_a_slab_over_a_substrate_has_the_exact_leak(undula, polarization, gap):
    objects = [box([-1, 0], [1, 0.2]), box([-1, -9], [1, -gap], "substrate")]
    materials = {"core": {"index": 2}, "substrate": {"index": 3.5}}
    result = undula.run(section([1], 0.004, objects, materials, [1], 1, polarization=polarization))

    def mismatch(index):
        def admittance(n):
            normal = 1j * np.sqrt(index**2 - 1 + 0j) if n == 1 else np.sqrt(n**2 - index**2 + 0j)
            return normal, normal / (n**2 if polarization == "Hz" else 1)

        seen = admittance(3.5)[1]
        for n, thickness in [(1, gap), (2, 0.2)]:
            normal, own = admittance(n)
            turn = -1j * np.tan(K * normal * thickness)
            seen = own * (seen + own * turn) / (own + seen * turn)
        return seen + admittance(1)[1]

    assert_root(complex_index(result)[0, 0], mismatch, f"a slab {gap} above a substrate, {polarization}")


def test_a_window_may_reach_the_silicon_under_a_strip(undula):
    materials = {"core": {"index": 3.476}, "oxide": {"index": 1.444}}
    strip = [box([-1, -0.25, -0.11], [1, 0.25, 0.11])]
    case = section([1, 1], 0.04, strip, materials, [1 / 1.55], 2) | {"background": "oxide"}
    free = complex_index(undula.run(case))[0]
    case["object"] = [*strip, box([-1, -9, -9], [1, 9, -0.8])]
    leaky = undula.run(case)
    assert complex_index(leaky)[0].real == pytest.approx(free.real, abs=5e-3)
    assert 0 < 10 * complex_index(leaky)[0, 0].imag < complex_index(leaky)[0, 1].imag < 0.01
    for polarization, number in [("TE", 0), ("TM", 1), ("Hy", 1)]:
        chosen = undula.run(case, "monitor.m.count=1", f"monitor.m.polarization={polarization}")
        assert complex_index(chosen)[0, 0] == pytest.approx(complex_index(leaky)[0, number], abs=1e-8)


def test_a_mode_runs_half_way_round_a_ring_with_its_own_loss(anywhere):
    def window(side):
        middle = 3 * side
        return {"lower": [0, middle - 0.9], "upper": [0, middle + 0.9], "bend_radius": middle, "polarization": "Ez"}

    ring = {"shape": "ring", "center": [0, 0], "radius": 3.15, "inner_radius": 2.85, "material": "core"}
    case = maxwell([-0.3, -4.1], [4.1, 4.1], 0.025, 45, material={"core": {"index": 1.5}})
    case["object"] = [ring]
    case["source"] = {"in": {"kind": "mode", "direction": "+x", "signal": pulse(0.85, 1.15)} | window(-1)}
    case["monitor"] = {"m": modes([], [], [1]) | window(1)}
    result = anywhere.run(case)
    left = np.exp(-2 * K * result.read("m", "extinction")[0, 0] * 3 * np.pi)
    print(f"figure: half a ring: {result.read('m', 'backward')[0, 0]} of {left}")
    assert left < 0.95
    assert result.read("m", "backward")[0, 0] == pytest.approx(left, rel=0.03)


@pytest.mark.parametrize("polarization", ["Ez", "Hz", "Ey"])
def test_modes_are_counted_within_a_polarization(undula, polarization):
    exact = [slab_index(1, 2, 1, 0.6, order, polarization != "Ez") for order in (0, 1)]
    result = undula.run(slab(0.01, 2, polarization=polarization))
    assert result.read("m", "effective_index")[1] == pytest.approx(exact, rel=2e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"polarization": "TE"}, 'more than one meaning in two dimensions, along z and in pipes; give "Ey" or "Ez"'),
        ({"polarization": "Ex"}, "a field across the guide"),
        ({"polarization": "Hz"}, "2 modes of that polarization"),
        ({"bend_radius": 2}, "must exceed half the window's width along y"),
    ],
)
def test_a_mode_that_cannot_be_meant_is_refused(undula, keys, message):
    assert message in undula.refuse(slab(**keys))


def leaning_strip(**keys):
    """It ends on the mesh's sides, as a layout's guide may."""
    outline = [[0, -0.25], [0.02, -0.25], [0.02, 0.25], [0, 0.25]]
    return {"shape": "polygon", "vertices": outline, "height": 0.22, "material": "core"} | keys


@pytest.mark.parametrize(
    ("keys", "bottom", "top"),
    [
        ({"sidewall_angle": 10}, 1, -1),
        ({"sidewall_angle": 80, "sidewall_reference": "top"}, 2, 0),
        ({"sidewall_angle": 100, "sidewall_reference": "bottom"}, 0, 2),
    ],
)
def test_a_strip_with_sloped_walls_has_the_modes_of_its_trapezoid(undula, keys, bottom, top):
    low, high = (0.25 + each * 0.11 * np.tan(np.radians(10)) for each in (bottom, top))
    outline = [[-low, -0.11], [low, -0.11], [high, 0.11], [-high, 0.11]]
    trapezoid = {"shape": "polygon", "axis": "x", "vertices": outline, "material": "core"}
    found, expected = (
        undula.run(section([0.7, 0.6], 0.02, [each], {"core": {"index": 3.476}}, [1 / 1.55], 2))
        for each in (leaning_strip(**keys), trapezoid)
    )
    assert complex_index(found) == pytest.approx(complex_index(expected), abs=1e-3)


def test_a_box_with_sloped_walls_has_the_volume_of_its_frustum(undula):
    box = {"shape": "box", "lower": [-0.3, -0.2, -0.1], "upper": [0.3, 0.2, 0.3], "sidewall_angle": 60, "material": "m"}
    case = maxwell([-0.5] * 3, [0.5] * 3, 0.025, 0, object=[box], material={"m": {"permittivity": 1.001}})
    result = undula.run(case | {"monitor": {"s": snapshot(fields=["permittivity"])}}, "run.precision=double")
    volume = (result.read("s", "permittivity") - 1).sum() / 0.001 * 0.025**3
    # Its corners are round where it is wider than its outline.
    assert volume == pytest.approx(0.4 * (0.6 * 0.4 + (4 + np.pi) / 2 * 0.2**2 / 9), rel=2e-3)


def test_a_cylinder_with_sloped_walls_has_the_volume_of_its_cone(undula):
    cone = {"shape": "cylinder", "center": [0, 0, 0], "radius": 0.3, "height": 0.4, "sidewall_angle": 30}
    case = maxwell(
        [-0.5] * 3, [0.5] * 3, 0.025, 0, object=[cone | {"material": "m"}], material={"m": {"permittivity": 1.001}}
    )
    result = undula.run(case | {"monitor": {"s": snapshot(fields=["permittivity"])}}, "run.precision=double")
    volume = (result.read("s", "permittivity") - 1).sum() / 0.001 * 0.025**3
    assert volume == pytest.approx(np.pi * 0.4 * (0.3**2 + 0.2**2 / 9), rel=2e-3)
    del case["object"][0]["height"]
    assert "sidewall_angle needs a height" in undula.refuse(case)
