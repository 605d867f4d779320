"""Inputs and tables as editors and spreadsheets save them give the results of clean ones."""

import pytest

from harness import ROOT, water

INFLOW = {"kind": "inflow", "position": [25, 25], "discharge": {"file": "table.csv", "column": "discharge"}}
POND = water([50, 40], [5, 4], 120, initial={"depth": 1})


def as_windows_saves_it(text):
    return ("\ufeff" + "".join(f"\t{line}  \r\n" for line in text.splitlines()).rstrip()).encode()


@pytest.mark.parametrize("name", ["maxwell/film", "shallow_water/dam_break", "wave/drum", "wigner/double_well"])
def test_an_input_with_a_byte_order_mark_crlf_and_indents(undula, name):
    clean, saved = ROOT / f"inputs/{name}.toml", undula.directory / "Kopie (2).toml"
    saved.write_bytes(as_windows_saves_it("# Größe in µm\n" + clean.read_text()))
    assert undula.run(saved).results == undula.run(clean).results


@pytest.mark.parametrize(
    "table",
    [
        "Pegel Mühle\n\ntime;discharge\n0;0,5\n120;2,5\n\n",
        '"discharge","station","time"\n"0.5","Mill, upper","0"\n"2.5","Mill, upper","120"\n',
        "discharge,time\nm3/s,s\n0.5,0\n2.5,120\n",
        'time,discharge,note\n0,0.5,"first\n1,2"\n120,2.5,a 5" pipe\n',
    ],
    ids=["semicolons", "quoted", "units row", "line break in a cell"],
)
def test_a_hydrograph_brings_its_volume(undula, table):
    (undula.directory / "table.csv").write_bytes(as_windows_saves_it(table))
    assert undula.run(POND | {"source": {"river": INFLOW}}).results["in"] == pytest.approx(180, rel=1e-5)
