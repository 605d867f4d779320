#!/usr/bin/python3
"""Times the loops of Undula, Meep and openEMS on the same cores.

    scripts/compare_cpu.py [CORES]

The cases are 200³ cells with 10 of PML, a dielectric cube and a dipole; and, without openEMS, the jobs
maxwell_unit_cell and maxwell_soi, the latter on cells of 50 nm. Meep is spared those jobs' monitors, and has one pole
for each material.

It needs a build, and Debian's openems, python3-meep-openmpi, python3-matplotlib, python3-scipy, python3-mpi4py and
python3-h5py-mpi. Debian builds Meep in double precision; the other two run in single.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SIZE, LAYER, STEPS = 200, 10, 192
CELLS = (SIZE + 2 * LAYER) ** 3
CUBE = 0.15 * SIZE
DIPOLE = -0.3 * SIZE


def output_of(command: list[str], folder: Path, threads: int) -> str:
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    return subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, text=True).stdout


def undula_rate(case: str, settings: list[str], folder: Path, cores: int) -> float:
    words = [str(ROOT / "build/bin/undula"), str(ROOT / f"inputs/bench/{case}.toml"), *settings, "run.device=cpu"]
    output_of(words, folder, cores)
    return float(json.loads((folder / f"{Path(case).name}.out/summary.json").read_text())["cell_updates_per_second"])


def openems(folder: Path, cores: int) -> float:
    half = SIZE // 2 + LAYER
    lines = ",".join(map(str, range(-half, half + 1)))
    sides = " ".join(f'{axis}{end}="PML_{LAYER}"' for axis in "xyz" for end in ("min", "max"))

    def box(low: tuple[float, ...], high: tuple[float, ...]) -> str:
        corners = (f'<P{n} X="{x}" Y="{y}" Z="{z}"/>' for n, (x, y, z) in enumerate((low, high), 1))
        return f'<Primitives><Box Priority="0">{"".join(corners)}</Box></Primitives>'

    (folder / "case.xml").write_text(f"""<openEMS>
      <FDTD NumberOfTimesteps="{STEPS}" endCriteria="1e-30" f_max="15e9">
        <Excitation Type="0" f0="7.5e9" fc="7.5e9"/><BoundaryCond {sides}/>
      </FDTD>
      <ContinuousStructure CoordSystem="0">
        <Properties>
          <Material Name="glass"><Property Epsilon="4"/>{box((-CUBE,) * 3, (CUBE,) * 3)}</Material>
          <Excitation Name="kick" Type="0" Excite="0,0,1">{box((DIPOLE, 0, 0), (DIPOLE, 0, 1))}</Excitation>
        </Properties>
        <RectilinearGrid DeltaUnit="0.001">
          <XLines>{lines}</XLines><YLines>{lines}</YLines><ZLines>{lines}</ZLines>
        </RectilinearGrid>
      </ContinuousStructure>
    </openEMS>""")
    printed = output_of(["openEMS", "case.xml", f"--numThreads={cores}"], folder, cores)
    steps, seconds = re.findall(r"Time for (\d+) iterations .* : ([\d.]+) sec", printed)[0]
    return CELLS * int(steps) / float(seconds)


def cube(mp: Any) -> Any:
    return mp.Simulation(
        cell_size=mp.Vector3(1, 1, 1) * (SIZE + 2 * LAYER),
        resolution=1,
        boundary_layers=[mp.PML(LAYER)],
        geometry=[mp.Block(mp.Vector3(2, 2, 2) * CUBE, material=mp.Medium(epsilon=4))],
        sources=[mp.Source(mp.GaussianSource(0.025, fwidth=0.02), mp.Ez, mp.Vector3(DIPOLE))],
    )


def unit_cell(mp: Any) -> Any:
    light = mp.GaussianSource(1.58, fwidth=0.48)
    return mp.Simulation(
        cell_size=mp.Vector3(0.35, 0.35, 1.74),
        resolution=100,
        k_point=mp.Vector3(0.3),
        boundary_layers=[mp.PML(0.12, direction=mp.Z)],
        geometry=[
            mp.Block(mp.Vector3(2, 2, 1), center=mp.Vector3(z=-0.75), material=mp.Medium(index=1.46)),
            mp.Cylinder(0.11, height=0.6, center=mp.Vector3(z=0.05), material=mp.Medium(index=2.4)),
        ],
        sources=[mp.Source(light, mp.Ey, mp.Vector3(z=-0.55), size=mp.Vector3(0.35, 0.35))],
    )


def guide(mp: Any) -> Any:
    silicon, silica = (
        mp.Medium(epsilon=constant, E_susceptibilities=[mp.LorentzianSusceptibility(frequency=pole, sigma=strength)])
        for constant, pole, strength in ((7.99, 2.75, 3.88), (2.09, 0.101, 0.9))
    )
    middle = mp.Vector3(0, 0.4, 0.4)
    bus = middle + mp.Vector3(0, -5.65)
    return mp.Simulation(
        cell_size=mp.Vector3(15, 13.4, 4.2),
        resolution=20,
        boundary_layers=[mp.PML(0.5)],
        default_material=silica,
        geometry=[
            mp.Block(mp.Vector3(mp.inf, 0.5, 0.22), center=bus, material=silicon),
            mp.Cylinder(5.25, height=0.22, center=middle, material=silicon),
            mp.Cylinder(4.75, height=0.22, center=middle, material=silica),
        ],
        sources=[mp.Source(mp.GaussianSource(0.645, fwidth=0.1), mp.Ey, bus - mp.Vector3(6.8))],
    )


# For each: Meep's model and steps, and Undula's input and settings.
CASES = {
    "cube": (cube, STEPS // 4, "maxwell", [f"parameters.n={SIZE}", f"parameters.steps={STEPS}"]),
    "unit cell": (unit_cell, 800, "jobs/maxwell_unit_cell", []),
    "guide": (guide, 24, "jobs/maxwell_soi", ["mesh.spacing=0.05", "time.end=20"]),
}


def meep(name: str, folder: Path, cores: int) -> float:
    command = ["mpirun", "-n", str(cores), "--allow-run-as-root", sys.executable, str(Path(__file__).resolve())]
    return float(re.findall(r"rate (\S+)", output_of([*command, "meep", name], folder, 1))[0])


def meep_rank(name: str) -> None:
    model, steps = CASES[name][:2]
    simulation = model(importlib.import_module("meep"))
    simulation.init_sim()
    simulation.fields.step()  # The first step allocates.
    start = time.perf_counter()
    for _ in range(steps):
        simulation.fields.step()
    size = simulation.cell_size * simulation.resolution
    print("rate", size.x * size.y * size.z * steps / (time.perf_counter() - start), flush=True)


def main() -> None:
    cores = int(sys.argv[1]) if len(sys.argv) > 1 else len(os.sched_getaffinity(0))
    for name, (_, _, case, settings) in CASES.items():
        with tempfile.TemporaryDirectory() as path:
            ours = undula_rate(case, settings, Path(path), cores)
            theirs = {"Meep": meep(name, Path(path), cores)}
            if name == "cube":
                theirs["openEMS"] = openems(Path(path), cores)
        rates = ", ".join(f"{code} {rate / 1e6:.1f}" for code, rate in ({"Undula": ours} | theirs).items())
        print(f"{name}: {rates} Mcell/s on {cores} cores; a gain of {ours / max(theirs.values()):.2f}", flush=True)


if __name__ == "__main__":
    meep_rank(sys.argv[2]) if sys.argv[1:2] == ["meep"] else main()
