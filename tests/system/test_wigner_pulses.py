"""Pulses in the Wigner solver, against the exact motion of a forced oscillator. -rP shows the figures."""

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp

from harness import expectation, observed_orders, wigner

MEANS = {"means": expectation()}


def amplitude(runner, force, end, step, *words, ranks=1, **tables):
    """⟨x⟩ + i⟨p⟩ at the end, from the vacuum."""
    case = wigner([8, 8], 56, f"x^2 / 2 - x * ({force})", end, step, monitor=MEANS, **tables)
    means = runner.run(case, *words, ranks=ranks).results["means"]
    return means["x"] + 1j * means["p"]


def driven(force, start, stop, end, loss=0):
    """The same, exactly, for a force that is smooth from `start` to `stop` and else zero."""
    return quad(lambda t: 1j * force(t) * np.exp((1j + loss / 2) * (t - end)), start, stop, complex_func=True)[0]


@pytest.mark.parametrize(("order", "loss"), [(2, 0), (2, 0.2), (4, 0), (4, 0.2)])
def test_pulses_with_random_edges_keep_the_order(anywhere, full, order, loss):
    """A square pulse, a gated carrier, a triangle, and a square one that is shorter than any step."""
    random = np.random.default_rng(order)
    steps = 0.025 * order / np.array([1, 2, 4])
    errors = []
    for _ in range(10 if full else 2):
        a, b, c, d, e, f = np.arange(6) * 0.65 + random.uniform(0, 0.4, 6)
        force = (
            f"(t > {a}) * (t <= {b}) + where(t >= {c} and t < {d}, cos(1.3 * t), 0)"
            f" + max(0, 0.3 - abs(t - {e})) - 500 * (abs(t - {f}) < 5e-4)"
        )
        parts = [
            (lambda t: 1, a, b),
            (lambda t: np.cos(1.3 * t), c, d),
            (lambda t, e=e: 0.3 + t - e, e - 0.3, e),
            (lambda t, e=e: 0.3 - t + e, e, e + 0.3),
            (lambda t: -500, f - 5e-4, f + 5e-4),
        ]
        exact = sum(driven(*part, 4, loss) for part in parts)
        tables = {"scheme": {"order": order}, "environment": {"photon_loss": loss}}
        errors.append([abs(amplitude(anywhere, force, 4, step, **tables) - exact) for step in steps])
    worst = np.max(errors, axis=0)
    slopes = np.polyfit(np.log(steps), np.log(errors).T, 1)[0]
    print(f"figure: random edges, order {order}, loss {loss}: {worst}, orders {slopes.min():.2f} to {slopes.max():.2f}")
    assert slopes == pytest.approx(order, abs=0.25)
    assert worst[-1] < (1e-4 if order == 2 else 1e-8)


@pytest.mark.parametrize("order", [2, 4])
def test_a_train_whose_edges_lie_on_steps_keeps_the_order(undula, order):
    exact = sum(driven(lambda t: 1, n, n + 0.5, 3) for n in range(3))
    steps = np.array([0.25, 0.125])
    for force in ("mod(t, 1) < 0.5", "(t > 0) * (mod(t, 1) <= 0.5)", "(1 + sign(sin(2 * pi * t))) / 2"):
        errors = [abs(amplitude(undula, force, 3, step, scheme={"order": order}) - exact) for step in steps]
        assert observed_orders(1 / steps, errors) == pytest.approx(order, abs=0.1)


SHAPES = {
    "exp(-u^2)": (lambda u: np.exp(-(u**2)), 6),
    "exp(-u * u) * cos(3 * u)": (lambda u: np.exp(-(u**2)) * np.cos(3 * u), 6),
    "1 / cosh(u)^2": (lambda u: np.cosh(u) ** -2, 15),
    "(tanh(u + 3) - tanh(u - 3)) / 8": (lambda u: (np.tanh(u + 3) - np.tanh(u - 3)) / 8, 18),
    "(abs(u) < 1) * cos(pi * u / 2)": (lambda u: np.cos(np.pi * u / 2), 1),
}


@pytest.mark.parametrize("order", [2, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_short_smooth_pulse_is_not_stepped_over(undula, full, shape, order):
    """It rides on a slow drive. The motion is linear, so the difference is the pulse's own."""
    function, reach = SHAPES[shape]
    scheme = {"order": order}
    without = amplitude(undula, "0.1 * cos(t)", 0.8, 0.02, scheme=scheme)
    for width in (3e-2, 3e-3, 1e-8) if full else [3e-3 if order == 2 else 1e-8]:
        tables = {"scheme": scheme, "parameters": {"u": f"(t - 0.4137) / {width}"}}
        found = amplitude(undula, f"0.1 * cos(t) + {shape} / {width}", 0.8, 0.02, **tables) - without
        exact = quad(
            lambda u, w=width: 1j * function(u) * np.exp(1j * (0.4137 + w * u - 0.8)), -reach, reach, complex_func=True
        )[0]
        print(f"figure: {shape}, width {width}, order {order}: {abs(found - exact):.1e}")
        assert found == pytest.approx(exact, abs=1e-4)


def test_a_train_of_smooth_kicks_is_followed(undula):
    found = amplitude(undula, "100 * exp(-(sin(20 * t) / 0.01)^2)", 1, 0.25, scheme={"order": 4})
    kicks = [(max(0, n * np.pi / 20 - 0.004), n * np.pi / 20 + 0.004) for n in range(7)]
    exact = sum(driven(lambda t: 100 * np.exp(-((np.sin(20 * t) / 0.01) ** 2)), *ends, 1) for ends in kicks)
    assert found == pytest.approx(exact, abs=1e-4)


def test_pulses_of_the_mass_and_of_the_absorber_count_too(anywhere):
    system = {
        "kinetic": "p^2 / 2 * (1 + 1e3 * exp(-((t - 0.33) / 1e-4)^2))",
        "absorber": "200 * (t > 0.71) * (t < 0.712)",
    }
    case = wigner([9, 6], 64, 0, 1, 0.2, system=system, initial={"center": [0, 1], "width": 1}, monitor=MEANS)
    means = anywhere.run(case).results["means"]
    assert means["x"] == pytest.approx(1 + 0.1 * np.sqrt(np.pi), abs=1e-5)
    assert means["norm"] == pytest.approx(np.exp(-0.8), rel=1e-9)


def test_a_jerk_of_the_trap_within_a_step_is_felt(undula):
    """Here x and t do not part into factors."""
    case = wigner(
        [8, 8], 48, "(x - 50 * exp(-((t - 0.53) / 0.004)^2))^2 / 2", 1, 0.1, monitor=MEANS, scheme={"order": 4}
    )
    motion = solve_ivp(
        lambda t, z: [z[1], 50 * np.exp(-(((t - 0.53) / 0.004) ** 2)) - z[0]], [0, 1], [0, 0], max_step=1e-3, rtol=1e-9
    )
    means = undula.run(case).results["means"]
    assert [means["x"], means["p"]] == pytest.approx(motion.y[:, -1], abs=1e-4)


def test_a_short_pulse_that_sweeps_the_box_is_felt(undula):
    found = amplitude(undula, "100 * (abs(t - 0.45 - 1e-6 * x) < 0.01)", 1, 0.1, scheme={"order": 4})
    assert found == pytest.approx(driven(lambda t: 100, 0.44, 0.46, 1), abs=1e-3)


def test_cut_steps_agree_on_any_ranks_and_with_the_textbook(anywhere):
    force = "(t > 0.13) * (t < 0.4) + 50 * exp(-((t - 0.77) / 0.01)^2)"
    environment = {"photon_loss": 0.1}
    alone = amplitude(anywhere, force, 1, 0.05, environment=environment)
    assert amplitude(anywhere, force, 1, 0.05, ranks=2, environment=environment) == pytest.approx(alone, abs=1e-12)
    textbook = amplitude(anywhere, force, 1, 0.05, "run.pass_depth=1", environment=environment)
    assert textbook == pytest.approx(alone, abs=1e-12)


def test_more_jumps_than_can_be_followed_end_the_run(undula):
    case = wigner([8, 8], 48, "x^2 / 2 + x * sign(sin(1e9 * t))", 1, 0.1)
    assert "shorten time.step" in undula.run(case, status=3).errors[0]
