"""Any Hamiltonian and bath, states in and out, steady states and spectra, against QuTiP and closed forms."""

import numpy as np
import pytest
import qutip
from scipy.special import expit, gammaln

import undula as package

from gradients import simulation, worst
from harness import expectation, snapshot, wigner

TIGHT = {"atol": 1e-12, "rtol": 1e-10, "nsteps": 10**7}
ROOT2 = np.sqrt(2)
BISTABLE = [
    "system.terms=-6 * adag * a + 0.05 * adag^2 * a^2 + 12 * (a + adag)",
    "environment.photon_loss=0.5",
    "mesh={lower = [-19, -19], upper = [19, 19], cells = 128}",
]


def modes(box, cells, end, step, system, **tables):
    """An input that has no potential, unless `system` gives one."""
    case = wigner(box, cells, 0, end, step, monitor={"w": snapshot(), "n": {"kind": "number_states"}})
    case["monitor"] |= tables.pop("monitor", {})
    return case | {"system": system} | tables


def last_matrix(result):
    rho = result.read_complex("n", "rho")[-1]
    return rho.reshape(round(np.sqrt(rho.size)), -1)


def error_of_w(result, state):
    return np.abs(result.read("w", "W")[-1] - qutip.wigner(state, result.read("w", "x"), result.read("w", "p"))).max()


def evolved(hamiltonian, state, end, collapse=(), **options):
    return qutip.mesolve(hamiltonian, state, [0, end], list(collapse), options=TIGHT | options).states[-1]


def test_a_kerr_oscillator_collapses_and_revives(anywhere):
    case = modes(
        [11, 11], 192, 2 * np.pi, np.pi / 8, {"terms": "0.5 * adag^2 * a^2"}, initial={"center": [3 * ROOT2, 0]}
    )
    case["monitor"] |= {"e": expectation(every=np.pi / 8), "w": snapshot(every=np.pi / 2)}
    result = anywhere.run(case)
    assert "warning" not in result.err
    assert result.kernels["number_states"] > 0
    times = result.read("e", "time")
    found = (result.read("e", "x") + 1j * result.read("e", "p")) / ROOT2
    assert found == pytest.approx(3 * np.exp(9 * (np.exp(-1j * times) - 1)), abs=1e-7)
    assert result.read("e", "energy") == pytest.approx(40.5, rel=1e-9)
    a, nodes = qutip.destroy(60), result.read("w", "x")
    cat = evolved(0.5 * a.dag() ** 2 * a**2, qutip.coherent(60, 3), np.pi / 2)
    error = np.abs(result.read("w", "W")[1] - qutip.wigner(cat, nodes, nodes)).max()
    print(f"figure: a Kerr state of four parts: {error:.1e}")
    assert error < 1e-7


def cat(end, step):
    system = {"terms": "-0.25 * (adag^2 - 4) * (a^2 - 4)"}
    return modes([9, 9], 128, end, step, system, environment={"collapse": ["0.5 * (a^2 - 4)"], "photon_loss": 0.02})


def test_two_photon_loss_stabilises_a_cat(anywhere):
    even = (qutip.coherent(40, 2) + qutip.coherent(40, -2)).unit()
    case = cat(4, 0.5)
    target = {"kind": "ket", "real": even.full().real[:, 0]}
    case["monitor"]["e"] = expectation(target=target, observables={"n": "adag * a"})
    result = anywhere.run(case)
    assert "warning" not in result.err
    a = qutip.destroy(40)
    state = evolved(-0.25 * (a.dag() ** 2 - 4) * (a**2 - 4), qutip.basis(40), 4, [0.5 * (a**2 - 4), np.sqrt(0.02) * a])
    print(f"figure: a stabilised cat: {error_of_w(result, state):.1e}")
    assert error_of_w(result, state) < 1e-7
    assert result.results["e"]["fidelity"] == pytest.approx(qutip.expect(even.proj(), state), abs=1e-7)
    assert result.results["e"]["n"] == pytest.approx(qutip.expect(a.dag() * a, state), abs=1e-7)


def test_two_coupled_kerr_modes_follow_qutip(anywhere):
    terms = ["0.3 * a1dag^2 * a1^2 - 0.2 * a2dag^2 * a2^2", "0.7 * i * (a1dag * a2 - a2dag * a1)", "0.4 * x2 * cos(t)"]
    case = modes([6, 6.5, 6.5, 6], [40, 42, 44, 38], 1, 0.25, {"terms": terms}, initial={"center": [0.8, 0, 0, 0.4]})
    case["environment"] = {"collapse": ["0.3 * a1", "0.2 * a2dag * a2"]}
    case["monitor"] |= {"w": snapshot(fields=["W2"]), "n": {"kind": "number_states", "count": [13, 14]}}
    result = anywhere.run(case)
    a, b = qutip.destroy(13) & qutip.qeye(14), qutip.qeye(13) & qutip.destroy(14)
    steady = 0.3 * a.dag() ** 2 * a**2 - 0.2 * b.dag() ** 2 * b**2 + 0.7j * (a.dag() * b - b.dag() * a)
    start = qutip.coherent(13, 0.8 / ROOT2) & qutip.coherent(14, 0.4j / ROOT2)
    hamiltonian = [steady, [0.4 * (b + b.dag()) / ROOT2, lambda t: np.cos(t)]]
    state = evolved(hamiltonian, start, 1, [0.3 * a, 0.2 * b.dag() * b])
    error = np.abs(last_matrix(result) - state.full()).max()
    print(f"figure: two Kerr modes: {error:.1e}")
    assert error < 1e-5
    second = qutip.wigner(state.ptrace(1), result.read("w", "x2"), result.read("w", "p2"))
    assert result.read("w", "W2")[-1] == pytest.approx(second, abs=1e-5)
    entanglement = qutip.negativity(state, 0, logarithmic=True)
    assert result.results["n"]["log_negativity"] == pytest.approx(entanglement, abs=1e-4)


def test_a_charge_circles_in_a_magnetic_field(undula):
    system = {"terms": "((p1 + x2)^2 + (p2 - x1)^2) / 2", "kinetic": 0}
    case = modes([6] * 4, 32, 1, 0.25, system, initial={"center": [0, 0, 0.6, 0]})
    found = undula.run(case | {"monitor": {"e": expectation(every=1)}}).results["e"]
    assert found["x1"] + 1j * found["x2"] == pytest.approx(0.6 * (1 - np.exp(-2j)) / 2j, abs=1e-6)


@pytest.mark.parametrize(
    ("system", "environment"),
    [
        ({"potential": "x^2 + 0.05 * x^4 + x * (t > 0.123) * (t < 0.31)"}, {"friction": 0.1, "temperature": 1.5}),
        ({"potential": "x^2 / 2 + cos(x - t)", "vacuum_width": 0.7, "absorber": "0.1 * x^2"}, {"diffusion": 0.02}),
        (
            {"potential": "x^2", "kinetic": "p^2 / 2 + 0.3 * sin(p)", "hbar": 0.5, "vacuum_width": 0.45},
            {"photon_loss": 0.2, "occupation": 0.5},
        ),
    ],
)
def test_number_states_and_the_grid_give_the_same(undula, system, environment):
    case = modes([10, 11], 128, 1, 0.001, system, environment=environment, initial={"center": [1, 0.5]})
    case["monitor"]["e"] = expectation(every=1)
    on_grid = undula.run(case)
    in_states = undula.run(case, "system.terms=0", "time.step=0.25")
    assert "number_states" in in_states.kernels
    assert "number_states" not in on_grid.kernels
    assert in_states.read("w", "W") == pytest.approx(on_grid.read("w", "W"), abs=2e-6)
    assert in_states.results["e"] == pytest.approx(on_grid.results["e"], abs=1e-5)
    assert last_matrix(in_states) == pytest.approx(last_matrix(on_grid), abs=2e-6)


def test_a_short_pulse_and_a_signal_act_within_a_long_step(undula, tmp_path):
    times = np.linspace(0, 10, 41)
    np.savetxt(tmp_path / "rate.csv", np.c_[times, 0.02 * times], delimiter=",")
    pulse = "exp(-((t - 6.3) / 0.002)^2) / (0.002 * sqrt(pi))"
    case = modes(
        [8, 8], 64, 10, 0.5, {"terms": f"5 * adag * a + {pulse} * (a * exp(5 * i * t) + adag * exp(-5 * i * t))"}
    )
    case |= {"signal": {"rate": {"file": "rate.csv"}}, "environment": {"collapse": "sqrt(rate) * a"}}
    found = undula.run(case | {"monitor": {"e": expectation()}}).results["e"]
    assert (found["x"] + 1j * found["p"]) / ROOT2 == pytest.approx(
        -1j * np.exp(-50j - 0.005 * (100 - 6.3**2)), abs=1e-6
    )


def test_ranks_and_a_resumed_run_have_the_same_bits(undula):
    case = cat(1, 0.125)
    case["monitor"] = {"w": snapshot(every=0.5), "c": {"kind": "correlation", "later": "x", "earlier": "x"}}
    whole = undula.run(case)
    first = undula.run(case, "time.end=0.5", "run.checkpoint_every=1h", ranks=3)
    undula.call(
        undula.write(case), *undula.settings, "run.checkpoint_every=1h", "--resume", "--output", first.folder, ranks=2
    )
    assert first.read("w", "W") == pytest.approx(whole.read("w", "W"), abs=1e-15)
    np.testing.assert_array_equal(first.read_complex("c", "correlation"), whole.read_complex("c", "correlation"))
    np.testing.assert_array_equal(first.read("c-spectrum", "spectrum"), whole.read("c-spectrum", "spectrum"))


@pytest.mark.parametrize(("ranks", "potential"), [(2, "x^2 / 2"), (3, "x^2 / 2 + cos(x - t)")])
def test_ranks_share_out_a_large_matrix_and_agree_to_rounding(anywhere, undula, ranks, potential):
    system = {"potential": potential, "vacuum_width": 0.5**0.5, "terms": "0.001 * adag^2 * a^2"}
    case = modes([(5, 21), (-9, 7)], 64, 0.05, 0.025, system, initial={"center": [13.5, 0]})
    case["environment"] = {"collapse": "0.02 * a^2", "friction": 0.01, "temperature": 2}
    alone, shared = undula.run(case), anywhere.run(case, ranks=ranks)
    assert "number_states_split" in shared.kernels
    assert "number_states_split" not in alone.kernels
    assert np.abs(last_matrix(shared) - last_matrix(alone)).max() < (1e-16 if anywhere.device == "cpu" else 1e-12)


@pytest.mark.parametrize("dims", [[20], [3, 4]])
def test_a_qobj_goes_there_and_back(tmp_path, dims):
    box, cells = ([11, 12], 160) if len(dims) == 1 else ([6.5] * 4, 44)
    case = wigner(box, cells, "x^2 / 2" if len(dims) == 1 else "(x1^2 + x2^2) / 2")
    mixed, pure = qutip.rand_dm(dims, density=1, seed=1), qutip.rand_ket(dims, seed=2)
    case["monitor"] = {"n": {"kind": "number_states", "count": dims}, "e": expectation(target=mixed)}
    back = simulation(case | {"initial": pure}).run()
    assert float(back["e"].fidelity[-1]) == pytest.approx(qutip.expect(mixed, pure), abs=1e-5)
    case["monitor"]["e"]["target"] = pure
    stored = package.run(case | {"initial": mixed}, output=tmp_path / "out")
    assert float(stored["e"].fidelity[-1]) == pytest.approx(qutip.expect(mixed, pure), abs=1e-8)
    error = max(
        (package.qutip.state(run["n"]) - state).norm("max") for run, state in ((back, pure.proj()), (stored, mixed))
    )
    print(f"figure: a Qobj there and back: {error:.1e}")
    assert error < 1e-8
    parts = {key: {"file": tmp_path / "out/n.h5", "dataset": "rho_" + key[:2]} for key in ("real", "imaginary")}
    again = simulation(case | {"initial": {"kind": "matrix"} | parts}).run()
    assert (package.qutip.state(again["n"]) - mixed).norm("max") < 1e-8


def test_a_state_of_many_quanta_has_poissons_distribution(undula):
    case = wigner([(24, 38), 7], 64, "x^2 / 2", initial={"center": [31, 0]}, monitor={"n": {"kind": "number_states"}})
    found = undula.run(case, ranks=2).read("n", "distribution")[0]
    n, mean = np.arange(len(found)), 31**2 / 2
    assert found == pytest.approx(np.exp(n * np.log(mean) - mean - gammaln(n + 1)), abs=1e-12)


def test_a_sampled_wavefunction_is_that_of_its_formula():
    x = np.linspace(-7, 8, 601)
    psi = np.exp(-((x - 1) ** 2) / 2 + 0.7j * x)
    placed = {"origin": [x[0]], "spacing": [x[1] - x[0]]}
    samples = {"real": {"file": psi.real} | placed, "imaginary": {"file": psi.imag} | placed}
    target = {"kind": "wavefunction", "real": "exp(-(x - 1)^2 / 2)", "phase": "0.7 * x"}
    case = wigner([8, 8], 64, "x^2 / 2", initial={"kind": "wavefunction"} | samples)
    found = simulation(case | {"monitor": {"e": expectation(target=target)}}).run()["e"].isel(time=0)
    assert [float(found[name]) for name in ("fidelity", "x", "p")] == pytest.approx([1, 1, 0.7], abs=1e-7)


@pytest.mark.parametrize("absorber", [0, "0.05 * x^2"])
def test_a_fidelity_has_a_gradient_by_a_pulse(absorber):
    times = np.linspace(0, 1, 9)
    signal = {"file": np.sin(3 * times), "times": times}
    system = {"absorber": absorber, "vacuum_width": 0.7}
    case = wigner([8, 8], 48, "x^2 / 2 + force * x", 1, 0.05, system=system, signal={"force": signal})
    case["monitor"] = {"e": expectation(every=0.5, target={"kind": "ket", "real": [1, 0], "imaginary": [0, 1]})}
    assert worst(simulation(case), {"signal.force": signal}, ["e.fidelity"]) < 1e-5


@pytest.mark.parametrize("as_terms", [True, False])
def test_a_driven_duffing_oscillator_has_qutips_steady_state_and_spectrum(anywhere, as_terms):
    a = qutip.destroy(30)
    if as_terms:
        system = {"terms": "-0.4 * adag * a + 0.15 * adag^2 * a^2 + 0.8 * (a + adag)"}
        hamiltonian = -0.4 * a.dag() * a + 0.15 * a.dag() ** 2 * a**2 + 0.8 * (a + a.dag())
    else:
        system = {"potential": "x^2 / 2 + 0.02 * x^4 + 0.5 * x", "vacuum_width": 0.5**0.5}
        hamiltonian = a.dag() * a + 0.02 * qutip.position(30) ** 4 + 0.5 * qutip.position(30)
    case = modes([9, 9], 64, 50, 0.025, system, environment={"photon_loss": 0.6, "occupation": 0.1}, initial="steady")
    case["monitor"]["c"] = {"kind": "correlation", "later": "adag", "earlier": "a"}
    result = anywhere.run(case)
    assert "warning" not in result.err
    collapse = [np.sqrt(0.66) * a, np.sqrt(0.06) * a.dag()]
    assert error_of_w(result, qutip.steadystate(hamiltonian, collapse)) < (1e-7 if as_terms else 1e-4)
    omega, found = result.read("c-spectrum", "omega"), result.read("c-spectrum", "spectrum")
    near = np.flatnonzero(np.abs(omega) < 5)[::8]
    near = near[omega[near] != 0]
    exact = qutip.spectrum(hamiltonian, omega[near], collapse, a.dag(), a)
    error = np.abs(found[near] - exact).max() / exact.max()
    print(f"figure: a Duffing oscillator's spectrum: {error:.1e}")
    assert error < 1e-3


def test_stationary_states_count_the_terms(undula):
    a = qutip.destroy(80)
    levels = (a.dag() * a + 0.1 * a.dag() ** 2 * a**2 + 0.3j * (a**2 - a.dag() ** 2)).eigenenergies()
    case = modes([9, 9], 96, 1, 0.5, {"terms": "adag * a + 0.1 * adag^2 * a^2 + 0.3 * i * (a^2 - adag^2)"})
    excited = undula.run(case | {"initial": {"kind": "excited", "level": 3}})
    assert excited.read("states", "energy") == pytest.approx(levels[:4], abs=1e-9)
    assert excited.read("w", "W")[1] == pytest.approx(excited.read("w", "W")[0], abs=1e-7)
    hot = undula.run(case | {"initial": {"kind": "gibbs", "beta": 1.5}})
    assert hot.results["log_partition"] == pytest.approx(np.log(np.exp(-1.5 * levels).sum()), abs=1e-9)
    many = undula.run(case | {"initial": {"kind": "fermi", "beta": 1.5, "chemical_potential": -1}})
    assert many.results["particles"] == pytest.approx(expit(-1.5 * (levels + 1)).sum(), abs=1e-9)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["system.terms=a^2"], "not Hermitian"),
        (["system.terms=x * p", "system.kinetic=0"], "not Hermitian"),
        (["system.terms=cos(a + adag)"], "no polynomial"),
        (["system.terms=(adag * a)^9"], "up to a degree of 16"),
        (["system.terms=p^2 + x^2"], "set system.kinetic = 0"),
        (["system.mass=1", "initial.width=1"], "the operator a needs an oscillator"),
        (["parameters={a = 2}"], "name of a parameter too"),
        (["system.classical=true"], "system.classical"),
        (["mesh.frame=follow"], "cannot follow"),
        (["initial=steady", "environment.collapse=a^2"], "more than one steady state"),
        (["initial=steady", *BISTABLE], "deeply bistable"),
        (["system={}", "environment.collapse=a"], "H may be zero"),
        (["initial=ground", "system.terms=-adag^2 * a^2"], "falls without end"),
        (["initial={kind = 'matrix', real = [[1, 1], [0, 1]]}"], "not Hermitian"),
        (["initial={kind = 'matrix', real = [[1, 0], [0]]}"], "like the first"),
        (["initial={kind = 'ket', real = [[1, 0], [0, 1]]}"], "its shape is [2, 2]"),
        (["initial={kind = 'ket', real = [0, 0]}"], "its norm is 0"),
        (["initial.center=[100, 0]", "mesh.lower=[92, -8]", "mesh.upper=[108, 8]"], "more than 2048 number states"),
        (["monitor.e={kind = 'expectation', observables = {m = 'a'}}"], "not Hermitian"),
    ],
)
def test_what_number_states_cannot_serve_is_refused(undula, words, message):
    case = modes([8, 8], 64, 1, 0.5, {"terms": "adag * a"}) | {"monitor": {}}
    assert message in undula.refuse(case, *words)
