#!/usr/bin/env python3
"""Remakes the pictures in docs/images from the manual's own examples, or only those that are named.

    python scripts/manual_pictures.py [NAME.png...]

speed_curves.png is a measurement on a GPU, and scripts/speed_curves.py makes it.
"""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import undula
from undula.plot import draw_setup, pictures

ROOT = Path(__file__).resolve().parent.parent
INPUTS = ROOT / "inputs"
WIDEST = 1100


def example(page: str, name: str) -> str:
    """Writes the input that a page builds up, and returns its name."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    Path(name).write_text("\n".join(re.findall(rf"```toml file={name}\n(.*?)```", text, re.DOTALL)), encoding="utf-8")
    return name


def saved(figure: object, **options: Any) -> Path:
    assert isinstance(figure, Figure)
    figure.savefig("picture.png", **options)
    return Path("picture.png")


def shrunk(path: Path, widest: int = WIDEST) -> Path:
    """With a palette, a third of the size."""
    with Image.open(path) as picture:
        colours = picture.convert("RGB")
    colours.thumbnail((widest, 10 * widest), Image.Resampling.LANCZOS)
    mapped = colours.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    mapped.putpalette([*(mapped.getpalette() or [])[: 3 * 255], 255, 255, 255])  # Or the paper would turn grey.
    mapped.paste(255, mask=colours.convert("L").point(lambda grey: 255 * (grey == 255)))
    mapped.save("small.png", optimize=True)
    return Path("small.png")


def small(figure: object) -> Path:
    return shrunk(saved(figure, dpi=80, bbox_inches="tight"))


def of_run(source: str | Path, name: str, overrides: dict[str, Any] | None = None) -> object:
    return pictures(undula.run(source, overrides))[name]()


def of_sweep(source: str | Path, name: str, vary: dict[str, Any], output: str) -> object:
    return pictures(undula.sweep(source, vary=vary, output=output))[name]()


def of_study(name: str, *options: str) -> Path:
    environment = os.environ | {"PYTHONPATH": str(ROOT / "scripts")}
    subprocess.run([sys.executable, ROOT / f"scripts/studies/{name}.py", *options], env=environment, check=True)
    return Path(f"{name}.out/{name}.png")


def rod() -> Path:
    run = undula.run(example("tutorials/maxwell.md", "rod.toml"), {"mesh.spacing": 0.025}, output="fine")
    return saved(pictures(run)["near.Ez.png"](), bbox_inches="tight")


def storm() -> Path:
    source = example("tutorials/shallow_water.md", "storm.toml")
    return saved(of_sweep(source, "outlet.png", {"terrain.manning": [0.02, 0.04, 0.08]}, "roughness"))


def coupler() -> Path:
    field = {"kind": "frequency_field", "fields": ["Hz"], "wavelengths": 1.55}
    overrides = {"monitor.s.drive": "in1", "monitor.field": field}
    return small(of_run(INPUTS / "maxwell/coupler.toml", "field.Hz.png", overrides))


def town() -> Path:
    run = undula.run(INPUTS / "shallow_water/town.toml")
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    plan, flows = figure.subplots(1, 2, width_ratios=[3, 2])
    run["flood"]["max_depth"].plot.imshow(ax=plan, cmap="Blues", vmin=0, vmax=4)
    plan.plot(
        [0, 600, 1200], [250, 235, 250], "k", [400, 400], [20, 238], "tab:red", [820, 820], [225, 255], "tab:orange"
    )
    plan.set_aspect("equal")
    for name, scale, colour in [
        ("bridge", 100, "tab:red"),
        ("outfall", 1, "tab:orange"),
        ("underpass", 1, "tab:green"),
    ]:
        label = name if scale == 1 else f"{name} / {scale}"
        (run[name]["discharge"] / scale).plot(ax=flows, color=colour, label=label)
    flows.set_ylabel("discharge [m3/s]")
    flows.legend()
    return small(figure)


def tsunami() -> Path:
    run = undula.run(INPUTS / "shallow_water/tsunami.toml")
    figure = Figure(figsize=(11, 4), layout="constrained")
    plan, buoys = figure.subplots(1, 2, width_ratios=[3, 2])
    run["wave"]["max_level"].plot.imshow(
        ax=plan, cmap="YlOrRd", levels=[0, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 1]
    )
    plan.clabel(
        (run["wave"]["arrival_time"] / 3600).plot.contour(ax=plan, levels=range(2, 15, 2), colors="k", linewidths=0.5),
        fmt="%d h",
    )
    plan.plot(run["buoys"]["x"], run["buoys"]["y"], "b^")
    run["buoys"]["level"].plot.line(ax=buoys, x="time")
    plan.set_title("")
    buoys.set(title="", ylabel="level [m]")
    return small(figure)


def substrates() -> Path:
    def run(name: str) -> Any:
        return undula.run(INPUTS / f"maxwell/{name}.toml")

    figure = Figure(figsize=(15, 6.6), layout="constrained")
    led = figure.add_subplot(2, 4, 1, projection="polar", theta_offset=np.pi / 2, theta_direction=-1)
    grating, particle, lens, bend, match, pillars, soil = (figure.add_subplot(2, 4, n) for n in range(2, 9))
    pattern = run("led")["pattern"]["directivity"].squeeze()
    for sign, phi in [(1, 0), (-1, 90)]:
        led.plot(sign * np.radians(pattern["theta"]), pattern.sel(phi=phi), label=f"φ = {phi}°")
    led.set_yticks([])
    led.legend(loc="upper right")
    beam = run("grating_coupler")["beam"].sel(phi=slice(60, 110))
    grating.plot(beam["phi"], beam["realized_gain"].T, label=[f"{each:.2f} µm" for each in beam["wavelength"].values])
    grating.set(xlabel="φ [degree]", ylabel="gain")
    grating.legend()
    scattered = run("particle_on_glass")["scattered"]
    particle.plot(scattered["wavelength"], scattered["cross_section"] / 1e6)
    particle.set(xlabel="wavelength [nm]", ylabel="cross-section [µm²]")
    run("thin_lens")["focus"]["intensity"].squeeze().T.plot.imshow(ax=lens, cmap="Reds", add_colorbar=False)
    mode = run("bend_modes")["modes.profiles"]["Ey"].squeeze().real
    mode.plot.imshow(ax=bend, cmap="RdBu_r", add_colorbar=False)
    power = run("matching")["match"]["power"].squeeze()
    match.plot(power["frequency"] / 1e9, 10 * np.log10(power))
    match.set(xlabel="frequency [GHz]", ylabel="reflection [dB]")
    passed = run("metasurface")["passed"]
    pillars.plot(passed["wavelength"], passed["efficiency"].sum("order"))
    pillars.set(xlabel="wavelength [µm]", ylabel="transmittance")
    run("wet_soil")["loss"]["loss"].squeeze().plot.imshow(ax=soil, cmap="Reds", add_colorbar=False)
    titles = ["LED", "grating coupler", "particle on glass", "flat lens", "bend", "matching", "metasurface", "wet soil"]
    for axes, title in zip([led, grating, particle, lens, bend, match, pillars, soil], titles, strict=True):
        axes.set_title(title)
    return small(figure)


def drums() -> Path:
    vary = {"scheme.order": [2, 4, 8], "time.courant": [0.1, 0.2, 0.3, 0.4, 0.5]}
    return small(of_sweep(INPUTS / "wave/drum.toml", "sweep.png", vary, "drum.out"))


# A tutorial's picture is saved just as the tutorial saves it, and tests/system/test_docs.py compares the two.
MAKERS: dict[str, Callable[[], Path]] = {
    "near.Ez.png": rod,
    "end.u.png": lambda: saved(of_run(example("tutorials/wave.md", "echo.toml"), "end.u.png"), bbox_inches="tight"),
    "outlet.png": storm,
    "state.W.png": lambda: saved(of_run(example("tutorials/wigner.md", "cat.toml"), "state.W.png", {"mesh.cells": 96})),
    "pulse.png": lambda: small(draw_setup(example("input.md", "pulse.toml"))),
    "beam.png": lambda: small(of_run(example("maxwell.md", "beam.toml"), "field.Ez.png")),
    "coupler.png": coupler,
    "substrates.png": substrates,
    "focus.png": lambda: small(of_run(example("wave.md", "focus.toml"), "pressure.peak.png")),
    "survey.png": lambda: small(of_run(INPUTS / "wave/survey.toml", "streamer.png")),
    "valley.png": lambda: small(of_run(INPUTS / "shallow_water/valley.toml", "flood.png")),
    "town.png": town,
    "tsunami.png": tsunami,
    "well.png": lambda: small(of_run(example("wigner.md", "well.toml"), "state.W.png")),
    "lens.png": lambda: small(of_run(INPUTS / "wave/lens.toml", "movie.u.png")),
    "sweep.png": drums,
    "convergence.png": lambda: small(pictures(undula.converge(INPUTS / "wave/drum.toml"))["convergence.png"]()),
    "bands.png": lambda: shrunk(of_study("bands")),
    "flood_probability.png": lambda: shrunk(of_study("flood_probability")),
    "solvers.png": lambda: of_study("solvers"),
    "mode_converter.png": lambda: shrunk(of_study("mode_converter"), 800),
    "splitter.png": lambda: shrunk(of_study("splitter", "--quick"), 800),
    "well_transfer.png": lambda: shrunk(of_study("well_transfer", "--quick"), 800),
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME.png")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/images", help="the folder for the pictures")
    options = parser.parse_args(arguments)
    if unknown := set(options.names) - MAKERS.keys():
        parser.error(f"there is no picture {unknown.pop()}; there are {', '.join(MAKERS)}")
    for name in options.names or MAKERS:
        target = options.output.absolute() / name
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            shutil.copy(MAKERS[name](), target)
        print(f"{target}: {target.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
