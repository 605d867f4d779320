"""Two published designs."""

import numpy as np
import pytest

from harness import maxwell


def pattern(path, low, high, folder, size):
    pixels = np.loadtxt(path, delimiter=",")
    np.save(folder / "design.npy", low + (high - low) * pixels)
    spacing = np.divide(size, pixels.shape)
    return {
        "file": "design.npy",
        "axes": ["x", "y"],
        "origin": (spacing - size) / 2,
        "spacing": spacing,
        "outside": "edge",
    }


def test_the_mode_converter_has_its_published_figures(anywhere, data):
    case = maxwell([-1.505, -1.205], [1.505, 1.205], 0.01, 1000, units="um", background="oxide")
    case["time"]["decay"] = 1e-7
    design = pattern(data("photonics/converter_100nm.csv"), 2.25, 12.25, anywhere.directory, [1.6, 1.6])
    case["material"] = {"oxide": {"index": 1.5}, "core": {"index": 3.5}, "design": {"permittivity": design}}
    case["object"] = [
        {"shape": "box", "lower": [-2, -0.2], "upper": [2, 0.2], "material": "core"},
        {"shape": "box", "lower": [-0.8, -0.8], "upper": [0.8, 0.8], "material": "design"},
    ]

    def window(at, **more):
        return {"lower": [at, -1.2], "upper": [at, 1.2], "polarization": "Ez"} | more

    signal = {"kind": "pulse", "wavelength_band": [1.2, 1.36]}
    case["source"] = {"in": window(-1.405, kind="mode", direction="+x", signal=signal)}
    modes = {"kind": "modes", "count": 2, "wavelengths": [1.265, 1.27, 1.275, 1.285, 1.29, 1.295]}
    result = anywhere.run(case | {"monitor": {"back": window(-1.305, **modes), "out": window(1.305, **modes)}})
    passed = 20 * np.log10(np.abs(result.read_complex("out", "forward")[:, 1]).min())
    reflected = 20 * np.log10(np.abs(result.read_complex("back", "backward")[:, 0]).max())
    print(f"figure: the mode converter: {passed:.3f} and {reflected:.1f} dB")
    assert passed == pytest.approx(-0.12, abs=0.03)
    assert reflected == pytest.approx(-37.8, abs=1.5)


def test_the_metagrating_has_its_published_efficiency(anywhere, data, full):
    if anywhere.device == "cpu" and not full:
        pytest.skip("--full runs it on the CPU")
    size = np.array([1.05 / np.sin(np.radians(50)), 0.525])
    case = maxwell([*-size / 2, -0.26], [*size / 2, 0.585], [*size / [118, 45], 0.013], 900, units="um")
    case["time"]["decay"] = 1e-4
    design = pattern(data("photonics/metagrating_2.csv"), 1, 3.45**2, anywhere.directory, size)
    case["material"] = {"below": {"index": 1.45}, "design": {"permittivity": design}}
    case["object"] = [
        {"shape": "box", "lower": [-2, -2, -1], "upper": [2, 2, 0], "material": "below"},
        {"shape": "box", "lower": [-2, -2, 0], "upper": [2, 2, 0.325], "material": "design"},
    ]
    signal = {"kind": "pulse", "wavelength_band": [1, 1.1]}
    case["source"] = {
        "w": {"kind": "plane_wave", "direction": "z", "position": -0.195, "polarization": "x", "signal": signal}
    }
    case["boundary"] = {"x": "periodic", "y": "periodic"}
    result = anywhere.run(case | {"monitor": {"t": {"kind": "diffraction", "position": 0.455, "wavelengths": 1.05}}})
    efficiency = result.read("t", "efficiency")[
        0, (result.read("t", "order_x") == 1) & (result.read("t", "order_y") == 0)
    ]
    print(f"figure: the metagrating: {efficiency[0]:.2%}")
    assert efficiency[0] == pytest.approx(0.9355, abs=0.01)
