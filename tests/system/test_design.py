"""The helpers for design by density, against closed forms."""

import gdstk
import jax
import numpy as np
import pytest
from scipy import ndimage

from undula import InputError, design

from gradients import noise

jax.config.update("jax_enable_x64", True)
Y, X = np.mgrid[:48, :60].astype(float)


@pytest.mark.parametrize(("periodic", "mode"), [(False, "nearest"), (True, "wrap")])
def test_the_conic_filter_is_a_convolution(periodic, mode):
    cone = np.maximum(4.5 - np.hypot(*np.mgrid[-5:6, -5:6]), 0)
    expected = ndimage.convolve(noise(X), cone / cone.sum(), mode=mode)
    assert design.conic_filter(noise(X), 4.5, periodic=periodic) == pytest.approx(expected, abs=1e-13)


def test_projections_keep_their_ends_and_the_smoothed_one_has_a_disc_s_area_and_perimeter():
    assert design.tanh_projection(np.array([[0, 0.5, 1]]), 8) == pytest.approx(np.array([[0, 0.5, 1]]))
    assert design.tanh_projection(np.array([[0.29, 0.31]]), np.inf, 0.3).tolist() == [[0, 1]]

    def area(radius, beta=np.inf):
        return design.smoothed_projection(0.5 + (radius - np.hypot(X - 30.2, Y - 23.7)) / 40, beta).sum()

    assert area(15.3) == pytest.approx(np.pi * 15.3**2, rel=2e-3)
    assert area(15.3, 1e5) == pytest.approx(area(15.3), rel=1e-3)
    assert jax.grad(area)(15.3) == pytest.approx(2 * np.pi * 15.3, rel=0.03)


@pytest.mark.parametrize("is_gap", [False, True])
@pytest.mark.parametrize("drawn", [7, 9, 13, 15])
def test_a_line_or_a_gap_violates_its_constraint_if_it_is_narrower_than_the_radius(drawn, is_gap):
    line = (abs(X - 30) < drawn / 2) * 1.0
    filtered = design.conic_filter(1 - line if is_gap else line, 10)
    violations = design.width_violations(filtered, design.smoothed_projection(filtered), 10)
    assert (violations[is_gap] > 1) == (((filtered[0] > 0.5) != is_gap).sum() < 10)
    assert violations[not is_gap] < 1e-3


def test_whole_numbers_lists_and_any_beta_serve():
    assert design.conic_filter((X > 30).astype(int), 3) == pytest.approx(design.conic_filter(1.0 * (X > 30), 3))
    assert design.tanh_projection(X / 60, 0) == pytest.approx(X / 60)
    assert jax.jit(design.smoothed_projection)(X / 60, 8.0) == pytest.approx(design.smoothed_projection(X / 60, 8))
    assert jax.grad(lambda a: design.worst_case([a, 2 * a], 1e-3))(1.0) == design.worst_case([2.0], 1) == 2


def test_the_worst_case_lies_just_under_the_largest():
    assert design.worst_case(np.array([1.0, 900, 3]), 0.01) == pytest.approx(900 - 0.01 * np.log(3))


def chain(density):
    filtered = design.conic_filter(density, 4)
    projected = design.smoothed_projection(filtered, 16)
    return design.worst_case(projected[::7, 3], 0.1) + 1e-6 * sum(design.width_violations(filtered, projected, 4))


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_either_library_differentiates_them(library):
    density, step = 0.5 + 0.4 * noise(X), 1e-7 * noise(X, 2)
    if library == "jax":
        slope = jax.jit(jax.grad(chain))(density)
    else:
        slope = pytest.importorskip("torch").func.grad(chain)(pytest.importorskip("torch").tensor(density))
    assert np.sum(np.asarray(slope) * step) == pytest.approx(
        (chain(density + step) - chain(density - step)) / 2, rel=1e-5
    )


@pytest.mark.parametrize(("units", "scale"), [("um", 1), ("nm", 1000)])
def test_gdsii_has_a_ring_with_its_hole_and_a_bar_that_reaches_the_edge(tmp_path, units, scale):
    ring = np.clip(4.5 - abs(np.hypot(X - 35, Y - 20) - 12), 0, 1)
    design.write_gds(tmp_path / "a.gds", ring + (X < 4), 0.02 * scale, (-scale, 2 * scale), units=units, layer=3)
    bar, annulus = sorted(gdstk.read_gds(tmp_path / "a.gds").top_level()[0].polygons, key=lambda each: each.area())
    assert np.ravel(bar.bounding_box()) == pytest.approx([-1.01, 1.99, -0.93, 2.95], abs=1e-3)
    assert annulus.area() == pytest.approx(np.pi * (16**2 - 8**2) * 0.02**2, rel=0.01)
    assert np.mean(annulus.bounding_box(), 0) == pytest.approx([-0.3, 2.4], abs=1e-3)
    assert annulus.layer == 3


def test_bad_densities_are_refused(tmp_path):
    with pytest.raises(InputError, match="two axes"):
        design.conic_filter(np.ones(4), 2)
    with pytest.raises(InputError, match="above 0"):
        design.conic_filter(X, 0)
    with pytest.raises(InputError, match="finite"):
        design.write_gds(tmp_path / "a.gds", X * np.nan, 1)
