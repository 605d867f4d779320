"""A box that follows the state, and a coordinate that closes on itself."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.special import mathieu_a, mathieu_b

from harness import expectation, snapshot, wigner

MOMENTS = {"xx": "x^2", "xp": "x * p", "pp": "p^2"}


def following(box, cells, potential, end, step, **tables):
    case = wigner(box, cells, potential, end, step, **tables)
    case["mesh"]["frame"] = "follow"
    return {"monitor": {"e": expectation(every=end / 2, observables=MOMENTS)}} | case


def exact_moments(center, variances, stiffness, friction, diffusion, time):
    """Of x, p, x², xp and p²; and the purity."""
    drag = 2 * friction
    rates = np.zeros((6, 6))
    rates[:2, :2] = [[0, 1], [-stiffness, -drag]]
    rates[2:5, 2:] = [[0, 2, 0, 0], [-stiffness, -drag, 1, 0], [0, -2 * stiffness, -2 * drag, 2 * diffusion]]
    x, p, xx, xp, pp, _ = expm(rates * time) @ [*center, variances[0], 0, variances[1], 1]
    return {
        "x": x,
        "p": p,
        "xx": xx + x * x,
        "xp": xp + x * p,
        "pp": pp + p * p,
        "purity": 0.5 / np.sqrt(xx * pp - xp * xp),
    }


@pytest.mark.parametrize(("stiffness", "diffusion", "end", "step"), [(0, 1e-6, 1e4, 50), (-1, 0.02, 9.6, 0.04)])
def test_a_state_expands_ten_thousandfold_with_recoil_heating(anywhere, stiffness, diffusion, end, step):
    tables = {"initial": {"center": [0.3, 0.2], "width": 0.5**0.5}, "environment": {"diffusion": diffusion}}
    result = anywhere.run(following([6, 6], 256, f"{stiffness} * x^2 / 2", end, step, scheme={"order": 4}, **tables))
    assert "warning" not in result.err
    exact = exact_moments([0.3, 0.2], [0.5, 0.5], stiffness, 0, diffusion, end)
    assert exact["xx"] - exact["x"] ** 2 > 0.5e8
    error = max(abs(result.results["e"][name] / value - 1) for name, value in exact.items())
    print(f"figure: an expansion by 1e4 at a stiffness of {stiffness}: {error:.1e}")
    assert error < 1e-6


def test_a_box_follows_a_squeezed_state_far_from_the_origin_through_its_foci(anywhere):
    tables = {"initial": {"center": [500, -3], "width": 20}, "environment": {"friction": 0.01, "diffusion": 1e-4}}
    result = anywhere.run(following([(340, 660), (-3.2, -2.8)], 64, "x^2 / 2", 5, 0.002, **tables))
    assert "warning" not in result.err
    for name, value in exact_moments([500, -3], [400, 1 / 1600], 1, 0.01, 1e-4, 5).items():
        assert result.results["e"][name] == pytest.approx(value, rel=2e-5)


def test_a_quartic_kick_after_an_expansion_needs_a_sixteenth_of_the_cells(anywhere):
    case = following(
        [6, 6],
        256,
        "1.5e-7 * x^4 * (t > 30) * (t < 31)",
        32,
        1,
        initial={"width": 0.5**0.5},
        environment={"diffusion": 1e-6},
    )
    case["monitor"]["w"] = snapshot(fields=["W", "density_x", "density_p"])
    case["monitor"]["e"] = expectation(every=32, observables=MOMENTS | {"pppp": "p^4"}, negativity=True)
    case["scheme"] = {"order": 4}
    moving = anywhere.run(case)
    assert "warning" not in moving.err
    fixed = anywhere.run(case, "mesh={lower = [-140, -6], upper = [140, 6], cells = 1024}")
    assert fixed.results["e"]["negativity"] > 0.01
    assert moving.results["e"] == pytest.approx(fixed.results["e"], rel=1e-4, abs=1e-4)

    def series(axis, points):
        """The weights of the fixed box's Fourier modes at some points, and zeros outside it."""
        nodes = fixed.read("w", axis)
        modes = np.fft.fftfreq(len(nodes), nodes[1] - nodes[0])
        inside = (points >= nodes[0]) & (points <= nodes[-1])
        return np.exp(2j * np.pi * np.outer(points - nodes[0], modes)) * inside[:, None] / len(nodes)

    errors = []
    for field, axis, label in (("density_x", "x", "x"), ("density_p", "p", "momentum")):
        exact = (series(axis, moving.read("w", label)[-1]) @ np.fft.fft(fixed.read("w", field)[-1])).real
        errors.append(np.abs(moving.read("w", field)[-1] - exact).max() / exact.max())
    w, x, p = (moving.read("w", name)[-1][..., ::8] for name in ("W", "x", "p"))
    columns = np.fft.fft2(fixed.read("w", "W")[-1]) @ series("x", x).T
    exact = np.array([(series("p", p[:, n]) @ columns[:, n]).real for n in range(len(x))]).T
    errors.append(np.abs(w - exact).max() / exact.max())
    print(f"figure: a quartic kick: {max(errors):.1e}")
    assert max(errors) < 1e-4


@pytest.mark.parametrize("system", [{}, {"classical": True}, {"absorber": "0.02 * x^2", "kinetic": "(p - 1)^2 / 3"}])
def test_a_moving_frame_changes_no_result(undula, system):
    cat = {"kind": "wavefunction", "real": "exp(-(x - 2)^2) + exp(-(x + 1)^2)"}
    case = following([9, 11], 160, "x^2 / 2 + 0.01 * x^3 + x * sin(t)", 2, 0.05, system=system, initial=cat)
    assert undula.run(case).results["e"] == pytest.approx(undula.run(case, "mesh.frame=fixed").results["e"], abs=1e-7)


@pytest.mark.parametrize("grating", ["0.3 * cos(8 * x)", "3 * cos(7.5 * x)", "0.3 * cos(4 * x)"])
def test_a_moving_frame_makes_room_for_the_orders_of_a_grating(undula, grating):
    case = following([16, 32], [512, 512], f"{grating} * (t > 0.02)", 0.06, 0.005, initial={"width": 2})
    fixed = undula.run(case, "mesh.frame=fixed").results["e"]
    assert fixed["pp"] > 1.01 / 16
    assert undula.run(case, "mesh.lower=[-16, -2]", "mesh.upper=[16, 2]").results["e"] == pytest.approx(fixed, abs=1e-5)


def test_a_moving_frame_is_the_same_on_ranks_and_resumed(undula):
    case = following(
        [6, 6], 96, "-x^2 / 2 + 1e-4 * x^4", 2, 0.05, initial={"width": 0.7}, run={"checkpoint_every": "1h"}
    )
    case["monitor"] = {"w": snapshot(every=1)}
    whole = undula.run(case)
    first = undula.run(case, "time.end=1", ranks=3)
    undula.call(undula.write(case), *undula.settings, "--resume", "--output", first.folder, ranks=2)
    for name in ("W", "x", "p"):
        assert first.read("w", name) == pytest.approx(whole.read("w", name), abs=1e-10)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("environment.photon_loss=0.1", "cannot follow"),
        ("system.kinetic=p^4", "not quadratic"),
        ("monitor.m={kind = 'probe', points = [[0, 0]]}", "needs a fixed box"),
        ("monitor.m={kind = 'density_matrix'}", "needs a fixed box"),
        ("monitor.m={kind = 'snapshot', fields = ['husimi']}", "density_p"),
    ],
)
def test_what_cannot_move_with_the_box_is_refused(undula, word, message):
    assert message in undula.refuse(following([6, 6], 32, "x^2 / 2", 1, 0.1), word)


def transmon(josephson, charge, end=0, step=None, **tables):
    """With a charging energy of 1."""
    system = {"kinetic": "4 * p^2", "offset_charge": charge}
    return wigner([np.pi, 14], 64, f"-{josephson} * cos(x)", end, step, system=system, **tables)


@pytest.mark.parametrize("josephson", [1, 10, 50])
def test_a_transmon_has_mathieus_levels(anywhere, josephson):
    q = josephson / 2
    whole = [mathieu_a(0, q), mathieu_b(2, q), mathieu_a(2, q), mathieu_b(4, q)]
    half = [mathieu_b(1, q), mathieu_a(1, q), mathieu_b(3, q), mathieu_a(3, q)]
    n = np.arange(-30, 31)
    between = np.linalg.eigvalsh(np.diag(4 * (n - 0.3) ** 2) - q * (np.eye(61, k=1) + np.eye(61, k=-1)))[:4]
    for charge, exact in ((0, whole), (0.5, half), (1.3, between)):
        initial = {"kind": "excited", "level": 3, "observables": {"h": f"4 * (p - {charge})^2 - {josephson} * cos(x)"}}
        result = anywhere.run(transmon(josephson, charge, initial=initial))
        assert "warning" not in result.err
        error = max(np.abs(result.read("states", name) - exact).max() for name in ("energy", "h"))
        print(f"figure: a transmon's levels: {error:.1e}")
        assert error < 1e-9
        assert result.read("states", "purity") == pytest.approx(1, abs=1e-10)


def test_a_state_on_a_ring_moves_as_its_charges_do(anywhere):
    initial = {"kind": "wavefunction", "real": "exp(cos(x - 2))", "phase": "x"}
    monitor = {"e": expectation(every=1, observables={"sine": "sin(x)"}, target=initial)}
    result = anywhere.run(transmon(3, 0.2, 1, 0.004, initial=initial, scheme={"order": 4}, monitor=monitor), ranks=2)
    assert "warning" not in result.err
    n, x = np.arange(-20, 21), np.linspace(0, 2 * np.pi, 64, endpoint=False)
    start = np.exp(-1j * np.outer(n, x)) @ np.exp(np.cos(x - 2) + 1j * x)
    start /= np.linalg.norm(start)
    psi = expm(-1j * (np.diag(4 * (n - 0.2) ** 2) - 1.5 * (np.eye(41, k=1) + np.eye(41, k=-1)))) @ start
    exact = {
        "p": n @ abs(psi) ** 2,
        "sine": np.vdot(psi[1:], psi[:-1]).imag,
        "fidelity": abs(np.vdot(start, psi)) ** 2,
        "purity": 1,
    }
    assert {name: result.results["e"][name] for name in exact} == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("system.potential=x^2", "must repeat with the ring"),
        ("environment.diffusion=0.1", "has no one value"),
        ("initial=gaussian", "on a ring, start from"),
        ("system.hbar=1e-3", "expected 5 to 1024"),
    ],
)
def test_what_a_ring_cannot_have_is_refused(undula, word, message):
    assert message in undula.refuse(transmon(10, 0, initial="ground"), word)
