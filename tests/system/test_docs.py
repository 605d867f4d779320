"""The manual's inputs, commands and Python, taken from its Markdown and run; and its links.

A page's blocks run in order, in a folder that holds `inputs/` and stand-ins for the files that a reader would bring.

    ```toml file=NAME      is added to that file, which must pass `undula check` unless a command takes it
    ```toml over=NAME      is laid over inputs/NAME, and must pass `undula check`
    ```sh                  runs, as does an indented block; with `status=N` it must end so
    ```sh with=KEY=VALUE   runs with that override too, where the whole run would take too long
    ```python              runs, with the names that earlier blocks made
    ```python needs=NAME   is for another code, and runs if that module is installed; else it need only compile
    ```text                has lines that the block above printed, in order; `...` stands for any words
    ```usage               has only commands and options that exist, as has every `undula ...` in a sentence
    ```math, ```ini        are not run

PASSED_OVER lists the commands that are not run; `pytest -rP` shows each.
"""

import contextlib
import functools
import importlib.util
import io
import json
import re
import shlex
import shutil
import tomllib
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import h5py
import manual_pictures
import numpy as np
import pytest
import rasterio
import segyio
import tomlkit
from PIL import Image
from test_python import notebook  # noqa: F401

from undula import layout
from undula.plot import command as plot

from harness import ROOT, Undula

PAGES = sorted(path.relative_to(ROOT).as_posix() for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
TUTORIALS = [page for page in PAGES if page.startswith("docs/tutorials/")]

# A command that starts like this is not run, for this reason. Any other that cannot run fails.
PASSED_OVER = {
    r"(sudo |apt|pip |conda |cmake |cpack |(\w+=\S+ )?scripts/run )": "it installs or builds",
    r"scripts/test\b": "it is this suite",
    r"python scripts/studies/": "test_studies.py runs it",
    r"(undula bench|scripts/(scaling|compare_cpu)\.py)": "it is a benchmark",
    r"(srun|status=\$\?|if .*scontrol) ?": "it needs Slurm",
}

BLOCK = re.compile(r"^```(\w*)(.*)\n((?s:.*?))^```$|(?<=\n\n)((?: {4}.*\n)+)", re.MULTILINE)
NUMBER = re.compile(r"((?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


@dataclass
class Block:
    language: str
    options: dict
    text: str


def blocks_of(page):
    return [
        Block("sh", {}, indented)
        if indented
        else Block(language, dict(word.split("=", 1) for word in options.split()), text)
        for language, options, text, indented in BLOCK.findall((ROOT / page).read_text())
    ]


def prose_of(page):
    return BLOCK.sub("", (ROOT / page).read_text())


def is_quoted(quoted, found):
    """Processors round differently, so a figure may be off by 1e-4 of itself, or by one in its last decimal."""
    last = Decimal(10) ** Decimal(quoted).as_tuple().exponent if "." in quoted else 0
    return abs(Decimal(found) - Decimal(quoted)) <= max(last, abs(Decimal(quoted)) / 10_000)


def says(quoted, line):
    pieces = NUMBER.split(" ".join(quoted.split()))
    pattern = NUMBER.pattern.join(re.escape(text).replace(r"\.\.\.", ".*") for text in pieces[::2])
    found = re.fullmatch(pattern, " ".join(line.split()))
    return bool(found) and all(map(is_quoted, pieces[1::2], found.groups()))


def merged(base, tables):
    both = {key: merged(base[key], tables[key]) for key in tables if is_table(base.get(key)) and is_table(tables[key])}
    return base | tables | both


def is_table(value):
    return isinstance(value, dict) and "kind" not in value


def write_stand_ins():
    """The data that the pages name, to fit the examples that they are laid over."""
    Path("inputs").symlink_to(ROOT / "inputs")
    shutil.copy("inputs/maxwell/coupler.gds", "chip.gds")
    shutil.copy("inputs/maxwell/coupler.objects", ".")
    speed = np.full((71, 201), 1500, "f4")
    np.save("model.npy", speed)
    speed.T.tofile("model.bin")
    segyio.tools.from_array2D("model.sgy", np.ascontiguousarray(speed.T))
    with h5py.File("model.h5", "w") as file:
        file["rho"] = speed
    placement = {33550: (10.0, 10.0, 0.0), 33922: (0.0, 0.0, 0.0, 0.0, 600.0, 0.0)}  # GeoTIFF's scale and tie point.
    Image.fromarray(np.zeros((60, 120), "f4")).save("catchment.tif", tiffinfo=placement)
    degrees = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.0005, 0, 7, 0, -0.0005, 50.5)}
    with rasterio.open("dem.tif", "w", "GTiff", 20, 20, 1, dtype="float32", **degrees) as file:
        file.write(100 + np.indices((20, 20), "f4")[:1])
    house = {"type": "Polygon", "coordinates": [[[7.002, 50.492], [7.004, 50.492], [7.004, 50.494], [7.002, 50.492]]]}
    Path("buildings.geojson").write_text(
        json.dumps({"type": "Feature", "properties": {"height": 6}, "geometry": house})
    )
    Path("wavelet.csv").write_text("time (ms),pressure\n0,0\n50,1\n100,0\n")
    Path("force.csv").write_text("t,force\n0,0\n1,0.2\n2,0.1\n3,0\n")
    Path("shots.csv").write_text("x,depth\n200,20\n600,20\n")
    Path("receivers.csv").write_text("x,depth\n100,20\n300,20\n")
    Path("roughness.csv").write_text("terrain.manning\n0.03\n0.05\n")


class Reader:
    """Follows one page."""

    def __init__(self, undula):
        self.undula = undula
        self.names = {}
        self.printed = ""
        self.unused = set()
        self.passed_over = []

    def follow(self, block):
        if block.language == "text" and self.printed is None:
            return
        if "needs" in block.options and not importlib.util.find_spec(block.options["needs"]):
            compile(block.text, "the block", "exec")
            self.passed_over.append(f"passed over, since {block.options['needs']} is not installed: a block of Python")
            self.printed = None
        elif block.language == "text":
            lines = iter(self.printed.splitlines())
            for quoted in block.text.splitlines():
                assert any(says(quoted, line) for line in lines), f"{quoted!r} is not in:\n{self.printed}"
        elif block.language not in ("math", "ini"):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                getattr(self, block.language)(block.text, block.options)
            self.printed = printed.getvalue()

    def finish(self):
        for name in self.unused:
            self.undula.call("check", name)

    def csv(self, text, options):
        Path(options["file"]).write_text(text, encoding="utf-8")

    def toml(self, text, options):
        if "over" in options:
            example = ROOT / "inputs" / options["over"]
            tables = merged(tomllib.loads(example.read_text()), tomllib.loads(text))
            self.undula.call("check", self.undula.write(tomlkit.dumps(tables)))
        else:
            with open(options["file"], "a") as file:
                file.write(text + "\n")
            self.unused.add(options["file"])

    def python(self, text, options):
        exec(text, self.names)

    def usage(self, text, options):
        for command in re.split(r"(?<!\S)(?=undula \S)", text)[1:]:
            assert not unknown_words(command), command

    def sh(self, text, options):
        for line in text.replace("\\\n", "").splitlines():
            words = shlex.split(line, comments=True)
            self.unused -= set(words)
            if why := next((why for start, why in PASSED_OVER.items() if re.match(start, line.strip())), None):
                self.passed_over.append(f"passed over, since {why}: {line.strip()}")
                self.usage(" ".join(words), {})
            elif words:
                self.command(words, options)

    def command(self, words, options):
        status, ranks = int(options.get("status", 0)), 1
        if words[:2] == ["mpirun", "-n"]:
            ranks, words = int(words[2]), words[3:]
        if words[0] == "undula":
            more = [options["with"]] if "with" in options else []
            result = self.undula.call(*words[1:], *more, ranks=ranks, status=status)
            print(result.out, result.err, sep="")
            assert more or "warning:" not in result.err, result.err
        else:
            main = {"undula-plot": plot.main, "undula-layout": layout.main}.get(words[0])
            assert main, f"{words[0]} is not a command of Undula, and PASSED_OVER has no rule for it"
            assert main(words[1:]) == status


@functools.cache
def help_of(*words):
    return Undula(ROOT).call(*words, "--help").out


def unknown_words(command):
    """Those of an `undula` command that its help lacks."""
    first = command.split()[1]
    is_named = bool(re.fullmatch("[a-z]+", first))
    if is_named and not re.search(rf"^  {first} ", help_of(), re.MULTILINE):
        return [first]
    options = re.findall(r"--[a-z-]+", command)
    known = re.findall(r"--[a-z-]+", help_of(first if is_named else "run") + help_of()) if options else []
    return [option for option in options if option not in known]


def pixels_and_maker(path):
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB"), float), picture.info["Software"]


def check_tutorial(page):
    """Its picture is the one that it has just made, and its sentences have no decimals but those of its blocks."""
    [shown] = [(ROOT / page).parent / name for name in re.findall(r"!\[.*\]\((.*)\)", prose_of(page))]
    [made] = Path().rglob(shown.name)
    assert shown.stat().st_size < 80_000
    (old, old_maker), (new, new_maker) = pixels_and_maker(shown), pixels_and_maker(made)
    if old_maker == new_maker:  # Another Matplotlib lays it out differently.
        assert old.shape == new.shape and np.abs(old - new).mean() < 0.1, f"run scripts/manual_pictures.py {shown.name}"
    in_blocks = set(NUMBER.findall("".join(block.text for block in blocks_of(page))))
    assert {number for number in NUMBER.findall(prose_of(page)) if "." in number} <= in_blocks


@pytest.mark.filterwarnings("error::undula.UndulaWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)])
def test_the_examples_of_a_page_work(undula, monkeypatch, page):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("MPLBACKEND", "agg")
    reader = Reader(undula)
    if page not in TUTORIALS:
        write_stand_ins()
    for block in blocks_of(page):
        reader.follow(block)
    reader.finish()
    print(*reader.passed_over, sep="\n")
    if page in TUTORIALS:
        assert not reader.passed_over
        check_tutorial(page)


def test_each_solver_has_its_pages():
    solvers = [path.name for path in (ROOT / "src/solvers").iterdir() if path.is_dir()]
    assert solvers
    for solver in solvers:
        assert {f"docs/{folder}{solver}.md" for folder in ("", "tutorials/", "methods/", "keys/")} <= set(PAGES)


def test_one_script_makes_the_pictures_and_they_are_small(tmp_path):
    pictures = {path.name: path.stat().st_size for path in (ROOT / "docs/images").iterdir()}
    assert pictures.keys() - manual_pictures.MAKERS.keys() == {"speed_curves.png"}
    assert sum(pictures.values()) < 1_000_000
    manual_pictures.main(["pulse.png", "--output", str(tmp_path)])
    with Image.open(tmp_path / "pulse.png") as new, Image.open(ROOT / "docs/images/pulse.png") as old:
        assert new.size == pytest.approx(old.size, rel=0.1)


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_resolve_and_the_readme_leads_to_every_page():
    linked = {}
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose_of(page)):
            name, _, anchor = link.partition("#")
            target = ((ROOT / page).parent / name).resolve() if name else ROOT / page
            assert target.exists(), f"{page}: {link}"
            assert not anchor or anchor in anchors_of(target), f"{page}: {link}"
            linked.setdefault(page, set()).add(target)
    assert {ROOT / page for page in PAGES} - linked["README.md"] == {ROOT / "README.md"}
    assert set((ROOT / "docs/images").iterdir()) <= set().union(*linked.values())


def test_the_commands_and_paths_that_pages_mention_exist():
    commands, paths = [], []
    for page in PAGES:
        commands += [(page, text) for text in re.findall(r"`(?:mpirun )?(undula [^`]+)`", prose_of(page))]
        pattern = r"(?<![\w/.-])(?:inputs|scripts|src|kernels|tests|docs)/[\w/.]*\w"
        paths += [(page, path) for path in re.findall(pattern, (ROOT / page).read_text()) if "NAME" not in path]
    assert commands and paths
    assert [(page, command) for page, command in commands if unknown_words(command)] == []
    assert [(page, path) for page, path in paths if not (ROOT / path).exists()] == []
