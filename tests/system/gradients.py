"""Gradients against central differences, for an objective that weighs every value of some outputs at random."""

import numpy as np
import pytest
from test_simulation import script

from undula import Simulation
from undula.gradients import output_of


def simulation(case, device="cpu", precision="double", communicator=None, **run):
    settings = {"device": device, "precision": precision, "share_gpu": True} | run
    return Simulation(case | {"run": settings}, communicator=communicator)


def noise(like, seed=1):
    random = np.random.default_rng(seed)
    values = random.standard_normal(np.shape(like))
    return values + 1j * random.standard_normal(np.shape(like)) if np.iscomplexobj(like) else values


def cotangents(run, outputs):
    """Each output counts alike."""
    arrays = {name: np.nan_to_num(output_of(run, name).values) for name in outputs}
    return {name: noise(array, n) / np.linalg.norm(array) for n, (name, array) in enumerate(arrays.items())}


def objective(run, weights):
    return sum(np.nansum(np.conj(each) * output_of(run, name).values).real for name, each in weights.items())


def gradient(sim, values, outputs, weights=None):
    run, pullback = sim.vjp(values)
    weights = weights or cotangents(run, outputs)
    return pullback(weights), weights, pullback


def slope(sim, values, key, direction, weights):
    def at(sign):
        given = values[key]
        if isinstance(given, dict):
            return objective(sim.run(values | {key: given | {"file": given["file"] + sign * direction}}), weights)
        return objective(sim.run(values | {key: given + sign * direction}), weights)

    return (at(1) - at(-1)) / 2


def errors(sim, values, outputs, reach=1e-6, exact=None):
    """By key, along the signs of the gradient with random sizes, so that every sample counts and nothing cancels."""
    found, weights, _ = gradient(sim, values, outputs)
    by_key = {}
    for key, given in values.items():
        size = np.abs(given["file"] if isinstance(given, dict) else given).max() or 1
        sizes = np.random.default_rng(2).uniform(0.2, 1, np.shape(found[key]))
        direction = reach * size * sizes * np.where(found[key] < 0, -1, 1)
        by_key[key] = abs(np.sum(found[key] * direction) / slope(exact or sim, values, key, direction, weights) - 1)
    print("figure:", *(f"{key} {error:.1e};" for key, error in by_key.items()))
    return by_key


def worst(*arguments, **options):
    return max(errors(*arguments, **options).values())


def distance(found, expected):
    return max(np.linalg.norm(np.subtract(found[key], each)) / np.linalg.norm(each) for key, each in expected.items())


def assert_same_on_ranks(all_gradients, device, ranks):
    """That function of a device and a communicator gives the same bits alone and on so many ranks."""
    pytest.importorskip("mpi4py")
    np.savez("alone.npz", **all_gradients(device))
    text = f"""
from mpi4py import MPI
from {all_gradients.__module__} import all_gradients, distance
assert distance(all_gradients({device!r}, MPI.COMM_WORLD), dict(np.load("alone.npz"))) == 0
"""
    script(text, "mpirun", "-n", str(ranks), OMP_NUM_THREADS="1")
