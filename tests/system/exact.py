"""Closed-form answers."""

import numpy as np
from scipy import special


def ricker_wavelet(t, frequency, delay):
    a = (np.pi * frequency * (t - delay)) ** 2
    return (1 - 2 * a) * np.exp(-a)


def green_trace(times, distance, speed, signal):
    """The field of a point source in the unbounded plane: the integral of s(t − (r/c) cosh q) dq / 2π."""
    nodes, weights = np.polynomial.legendre.leggauss(400)
    limit = np.arccosh(np.maximum(speed * times / distance, 1))[:, None]
    values = signal(times[:, None] - distance / speed * np.cosh(limit * (nodes + 1) / 2))
    return (values * weights * limit / 2).sum(axis=1) / (2 * np.pi)


def airy(frequency, epsilon, thickness, ky=0, is_p=False, substrate=1):
    """The amplitudes of tangential E that a slab in vacuum reflects at its front and transmits at its back."""
    layers = [np.asarray(value + 0j) for value in (1, epsilon, substrate)]
    normal = [2 * np.pi * np.sqrt(value * frequency**2 - ky**2) for value in layers]
    admittance = [value / k if is_p else k for value, k in zip(layers, normal, strict=True)]
    front, back = ((admittance[n] - admittance[n + 1]) / (admittance[n] + admittance[n + 1]) for n in (0, 1))
    across = np.exp(1j * normal[1] * thickness)
    echoes = 1 + front * back * across**2
    return (front + back * across**2) / echoes, (1 + front) * (1 + back) * across / echoes


def mie_cylinder(frequency, index, radius, along):
    """The scattering width over the diameter, with the field `along` ("E" or "H") parallel to the rod."""
    n = np.arange(-30, 31)[:, None]
    x = 2 * np.pi * frequency * radius
    ratio = (index if along == "E" else 1 / index) * special.jvp(n, index * x) / special.jv(n, index * x)
    terms = (special.jvp(n, x) - ratio * special.jv(n, x)) / (special.h1vp(n, x) - ratio * special.hankel1(n, x))
    return 2 / x * (np.abs(terms) ** 2).sum(axis=0)


def mie_sphere(frequency, index, radius):
    """The scattering cross-section over πr²."""
    n = np.arange(1, 31)[:, None]
    x = 2 * np.pi * frequency * radius

    def riccati(bessel, z):
        return z * bessel(n, z), bessel(n, z) + z * bessel(n, z, True)

    (psi, dpsi), (chi, dchi) = riccati(special.spherical_jn, x), riccati(special.spherical_yn, x)
    inner, dinner = riccati(special.spherical_jn, index * x)
    total = 0
    for ratio in (dinner / inner / index, dinner / inner * index):
        total += (2 * n + 1) * np.abs((ratio * psi - dpsi) / (ratio * (psi + 1j * chi) - dpsi - 1j * dchi)) ** 2
    return 2 / x**2 * total.sum(axis=0)
