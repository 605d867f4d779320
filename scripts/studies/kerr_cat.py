"""A Kerr cat that two-photon loss makes from the vacuum and holds, while single photons mix its parity."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import expm_multiply

import undula

from study import Check, Study, conduct

STATES = 30


def by_liouvillian(given: dict[str, Any]) -> NDArray[Any]:
    """The last density matrix, from the exponential of the Liouvillian."""
    alpha, kerr, pair_loss = (given["parameters"][name] for name in ("alpha", "kerr", "pair_loss"))
    a, one = np.diag(np.sqrt(np.arange(1, STATES)), 1), np.eye(STATES)
    pairs = a @ a - alpha**2 * one
    jumps = [np.sqrt(pair_loss) * pairs, np.sqrt(0.002) * a.T @ a, np.sqrt(given["environment"]["photon_loss"]) * a]
    drift = 1j * kerr * pairs.T @ pairs - sum(jump.T @ jump for jump in jumps) / 2
    liouvillian = np.kron(drift, one) + np.kron(one, drift.conj()) + sum(np.kron(jump, jump) for jump in jumps)
    last = expm_multiply(sparse.csr_array(given["time"]["end"] * liouvillian), np.eye(STATES**2)[0])
    return np.reshape(last, (STATES, STATES))


def work(study: Study) -> tuple[Figure, list[Check]]:
    overrides = {"time.end": 3} if study.quick else {}
    run = undula.run(undula.EXAMPLES / "wigner/kerr_cat.toml", overrides, **study.options("run"))
    photons = run["photons"].isel(time=-1)

    figure = Figure((11, 3.4), layout="constrained")
    state, fidelity, counts = figure.subplots(1, 3)
    run["state"].W[-1].sel(x=slice(-5.5, 5.5), p=slice(-4, 4)).plot(ax=state, x="x", add_colorbar=False)
    state.set(title="The Wigner function at the end", aspect="equal")
    run["means"].fidelity.plot(ax=fidelity)
    fidelity.set(title="Fidelity to the even cat", ylabel="")
    counts.bar(photons.n[:14], photons.distribution[:14])
    counts.set(title="Photon numbers at the end", xlabel="n")
    error = np.abs(photons.rho.values - by_liouvillian(run.input)).max()
    return figure, [Check("largest error of the density matrix", error, 1e-6)]


if __name__ == "__main__":
    conduct("kerr_cat", __doc__, work)
