"""Closed-form answers."""

import numpy as np


def ricker_wavelet(t, frequency, delay):
    a = (np.pi * frequency * (t - delay)) ** 2
    return (1 - 2 * a) * np.exp(-a)


def green_trace(times, distance, speed, signal):
    """The field of a point source in the unbounded plane: the integral of s(t − (r/c) cosh q) dq / 2π."""
    nodes, weights = np.polynomial.legendre.leggauss(400)
    limit = np.arccosh(np.maximum(speed * times / distance, 1))[:, None]
    values = signal(times[:, None] - distance / speed * np.cosh(limit * (nodes + 1) / 2))
    return (values * weights * limit / 2).sum(axis=1) / (2 * np.pi)
