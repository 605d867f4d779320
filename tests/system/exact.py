"""Closed-form answers."""

import itertools

import numpy as np
from scipy import optimize, sparse, special
from scipy.sparse.linalg import spsolve
from studies import mie_series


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
    return mie_series.efficiency(2 * np.pi * frequency * radius, index)


def mie_radar_cross_section(frequency, index, radius, theta, phi):
    """Of a wave that goes along z with E along x."""
    before, now, across, along = 0, np.ones_like(theta), 0, 0
    for n, (a, b) in enumerate(mie_series.coefficients(2 * np.pi * frequency * radius, index).T, 1):
        slope = n * np.cos(theta) * now - (n + 1) * before
        across = across + (2 * n + 1) / (n * (n + 1)) * (a * now + b * slope)
        along = along + (2 * n + 1) / (n * (n + 1)) * (a * slope + b * now)
        before, now = now, ((2 * n + 1) * np.cos(theta) * now - (n + 1) * before) / n
    return (np.abs(along * np.cos(phi)) ** 2 + np.abs(across * np.sin(phi)) ** 2) / (np.pi * frequency**2)


def slab_index(frequency, core, cladding, width, order, has_hz):
    """The effective index of a symmetric slab's mode."""

    def mismatch(index):
        inside, outside = np.sqrt(core**2 - index**2), np.sqrt(index**2 - cladding**2)
        turn = np.arctan2(((core / cladding) ** 2 if has_hz else 1) * outside, inside)
        return np.pi * frequency * inside * width - turn - order * np.pi / 2

    return optimize.brentq(mismatch, cladding, core, xtol=1e-14)


def mirror_purcell(frequency, height, is_normal):
    """Of an electric dipole above a perfect conductor."""
    x = 4 * np.pi * frequency * height
    near = np.sin(x) / x**3 - np.cos(x) / x**2
    return 1 + 3 * near if is_normal else 1 - 1.5 * (np.sin(x) / x - near)


def layered_wire(layers, wavelengths):
    """The widths of absorption and of scattering, with H along a wire. `layers` has ε and the outer radius of each."""
    k, n = 2 * np.pi / wavelengths, np.arange(-12, 13)[:, None]
    indices = [np.sqrt(epsilon + 0j) for epsilon, _ in layers] + [1]
    terms = 0
    for (_, radius), inner, outer in zip(layers, indices[:-1], indices[1:], strict=True):
        x, y = inner * k * radius, outer * k * radius
        slope = special.jvp(n, x) - terms * special.h1vp(n, x)
        ratio = slope / (special.jv(n, x) - terms * special.hankel1(n, x)) * outer / inner
        terms = (special.jvp(n, y) - ratio * special.jv(n, y)) / (special.h1vp(n, y) - ratio * special.hankel1(n, y))
    return 4 / k * np.array([terms.real - np.abs(terms) ** 2, np.abs(terms) ** 2]).sum(axis=1)


def polygon_wire(vertices, epsilon, wavelengths, panels):
    """The same for an anticlockwise polygon lit along x, by boundary elements: Green's identity on both sides of it,
    with H and its slope constant on each of so many panels a side. They crowd toward the corners, for second order."""
    corners = np.array(vertices) @ [1, 1j]
    t = np.linspace(0, 1, panels + 1)[:-1]
    t = t**3 / (t**3 + (1 - t) ** 3)
    start = (corners[:, None] + t * (np.roll(corners, -1) - corners)[:, None]).ravel()
    step = np.roll(start, -1) - start
    size, middle = np.abs(step), start + step / 2
    normal = -1j * step / size
    # The static kernels are integrated exactly, and the rest by Gauss's rule.
    a = (start - middle[:, None]) * size / step
    b = a + size
    angle = np.angle(b / a) * (1 - np.eye(len(start)))
    logarithm = b.real * np.log(np.abs(b)) - a.real * np.log(np.abs(a)) - size - a.imag * angle
    apart = start + np.array([0.5 - 12**-0.5, 0.5 + 12**-0.5])[:, None, None] * step - middle[:, None]
    r = np.abs(apart)

    def potentials(k):
        single = (0.25j * special.hankel1(0, k * r) + np.log(r) / (2 * np.pi)).mean(axis=0) * size
        slope = (1 / (2 * np.pi * r) - 0.25j * k * special.hankel1(1, k * r)) * (apart / normal).real / r
        return single - logarithm / (2 * np.pi), slope.mean(axis=0) * size - angle / (2 * np.pi)

    rows, half = [], np.eye(len(start)) / 2
    for k, inside in zip(2 * np.pi / wavelengths, epsilon, strict=True):
        (s0, d0), (s1, d1) = potentials(k), potentials(k * np.sqrt(inside))
        wave = np.exp(1j * k * middle.real)
        h, slope = np.split(
            np.linalg.solve(np.block([[half - d0, s0], [half + d1, -inside * s1]]), np.r_[wave, 0 * wave]), 2
        )
        ways = np.exp(2j * np.pi * np.arange(32) / 32)[:, None]
        far = ((-1j * k * (normal / ways).real * h - slope) * np.exp(-1j * k * (middle / ways).real)) @ size
        rows.append([-(h.conj() * slope).imag @ size / k, np.mean(np.abs(far) ** 2) / (4 * k)])
    return np.transpose(rows)


def layered_sphere(layers, wavelengths):
    """The cross-sections of absorption and of scattering. `layers` has ε and the outer radius of each."""
    k, n = 2 * np.pi / wavelengths, np.arange(1, 7)[:, None]
    indices = [np.sqrt(epsilon + 0j) for epsilon, _ in layers] + [1]

    def riccati(x):
        """ψ and ξ, each with its slope."""
        j, y = (np.array([f(n, x), f(n, x, True)]) for f in (special.spherical_jn, special.spherical_yn))
        return [(x * value, value + x * slope) for value, slope in (j, j + 1j * y)]

    total = 0
    for power in (1, -1):
        terms = 0
        for (_, radius), inner, outer in zip(layers, indices[:-1], indices[1:], strict=True):
            psi, xi = riccati(inner * k * radius)
            ratio = (psi[1] - terms * xi[1]) / (psi[0] - terms * xi[0]) * (outer / inner) ** power
            psi, xi = riccati(outer * k * radius)
            terms = (psi[1] - ratio * psi[0]) / (xi[1] - ratio * xi[0])
        total += ((2 * n + 1) * np.array([terms.real - np.abs(terms) ** 2, np.abs(terms) ** 2])).sum(axis=1)
    return 2 * np.pi / k**2 * total


def strip_line_index(frequencies, width, thickness, height, shield, conductivity=5.8e7):
    """The complex index of a strip in air, `height` over the floor of a perfect shield of that width and height, in SI
    units. Its eddy currents come from finite differences, on cells that grow from a tenth of a skin depth."""
    omegas = 2 * np.pi * np.asarray(frequencies)
    finest = min(np.sqrt(2 / (omegas.max() * 4e-7 * np.pi * conductivity)) / 10, thickness / 100)

    def axis(faces, inside):
        nodes = [0]
        for start, end in itertools.pairwise(faces):
            half = np.geomspace(5 * finest, 5 * finest + (end - start) / 2, 30) - 5 * finest
            nodes = np.r_[nodes, start + half[1:], end - half[-2::-1]]
        cells = np.diff(nodes)
        slope = sparse.diags([-1.0, 1.0], [0, 1], (len(cells), len(nodes)))
        within = (nodes[1:] - cells / 2 > inside[0]) & (nodes[1:] - cells / 2 < inside[1])
        return slope.T @ sparse.diags(1 / cells) @ slope, abs(slope.T) @ cells / 2, abs(slope.T) @ (cells * within) / 2

    strip = [height, height + thickness]
    (kx, wx, mx), (kz, wz, mz) = (
        axis([0, width / 2, shield[0] / 2], [0, width / 2]),
        axis([0, *strip, shield[1]], strip),
    )
    free = np.outer(np.arange(len(wx)) < len(wx) - 1, np.arange(len(wz)) % (len(wz) - 1) > 0).ravel()
    stiffness = (sparse.kron(kx, sparse.diags(wz)) + sparse.kron(sparse.diags(wx), kz)).tocsr()[free][:, free]
    metal = np.outer(mx, mz).ravel()[free]

    def inverse_inductance(diffusion):
        return diffusion * metal @ (1 - spsolve(stiffness + sparse.diags(diffusion * metal), diffusion * metal))

    perfect = inverse_inductance(1e6 / finest**2)
    return np.sqrt([perfect / inverse_inductance(-4e-7j * np.pi * omega * conductivity) for omega in omegas])


def through_film(k, thickness, conductivity, is_electric, standing, outgoing):
    """For each order of the waves round a thin conducting wall, given as their values and slopes on it: the share that
    is absorbed, over four, and the one that gets in. SI units."""
    index = np.sqrt(1 + 1j * conductivity * 376.730313 / k)
    cosine, sine = np.cos(index * k * thickness), np.sin(index * k * thickness)
    own = index if is_electric else 1 / index
    field, slope = standing[0] * cosine + standing[1] * sine / own, standing[1] * cosine - standing[0] * sine * own
    incident = field * outgoing[1] - slope * outgoing[0]
    terms = (field * standing[1] - slope * standing[0]) / incident
    return terms.real - np.abs(terms) ** 2, np.abs((standing[0] * outgoing[1] - standing[1] * outgoing[0]) / incident)


def film_tube(frequencies, radius, thickness, conductivity, along):
    """With E or H `along` it: the width of absorption, and the share of that field which reaches the axis."""
    k, m = 2 * np.pi * frequencies / 299792458, np.arange(-14, 15)[:, None]
    waves = [[function(m, k * radius, order) for order in (0, 1)] for function in (special.jvp, special.h1vp)]
    absorbed, inside = through_film(k, thickness, conductivity, along == "E", *waves)
    return 4 / k * absorbed.sum(axis=0), inside[14]


def film_shell(frequencies, radius, thickness, conductivity):
    """The cross-section of absorption, and the share of E that reaches the centre."""
    k, m = 2 * np.pi * frequencies / 299792458, np.arange(1, 12)[:, None]
    x = k * radius
    standing, other = (
        np.array([x * f(m, x), f(m, x) + x * f(m, x, True)]) for f in (special.spherical_jn, special.spherical_yn)
    )
    parts = [through_film(k, thickness, conductivity, kind, standing, standing + 1j * other) for kind in (True, False)]
    return 2 * np.pi / k**2 * ((2 * m + 1) * (parts[0][0] + parts[1][0])).sum(axis=0), parts[1][1][0]
