"""Lumped resistors, inductors and capacitors, and loss tangents."""

import numpy as np
import pytest
from test_maxwell_ports import box, line, section

TONES = np.array([0.5e9, 1e9, 2e9])
LINE_OHMS = 376.7303 / 5


def loaded_line(**values):
    case = line(50, 50)
    end = case["port"].pop("b")
    return case | {"lumped": {"load": {key: end[key] for key in ("lower", "upper", "direction")} | values}}


def impedance_of(values):
    omega = 2 * np.pi * TONES
    each = {"resistance": lambda r: r + 0 * omega, "inductance": lambda h: 1j * omega * h}
    each["capacitance"] = lambda f: 1 / (1j * omega * f)
    parts = np.array([each[key](value) for key, value in values.items() if key in each])
    return parts.sum(axis=0) if values.get("connection") == "series" else 1 / (1 / parts).sum(axis=0)


@pytest.mark.parametrize(
    "values",
    [
        {"resistance": 20, "inductance": 8e-9, "capacitance": 3e-12, "connection": "series"},
        {"resistance": 200, "inductance": 8e-9, "capacitance": 3e-12, "connection": "parallel"},
        {"resistance": 30, "capacitance": 2e-12, "connection": "series"},
        {"resistance": 30, "inductance": 2e-11, "connection": "series"},
        {"capacitance": 1e-12},
        {"capacitance": 1e-7},
        {"inductance": 5e-9},
    ],
    ids=lambda values: " ".join(map(str, values.values())),
)
def test_a_load_on_a_line_follows_circuit_theory(anywhere, values):
    result = anywhere.run(loaded_line(**values))
    load, turn = impedance_of(values), 1j * np.tan(2 * np.pi * TONES / 299792458 * 0.1)
    exact = LINE_OHMS * (load + LINE_OHMS * turn) / (LINE_OHMS + load * turn)
    error = np.abs((result.read("s", "resistance") + 1j * result.read("s", "reactance")) / exact - 1).max()
    print(f"figure: a load of {values}: {error:.2%}")
    assert error < 0.005


def test_a_capacitor_may_lie_in_series_with_a_port(undula):
    case = loaded_line(resistance=LINE_OHMS)
    port = case["port"]["a"]
    upper_half = {"lower": [0, 0, 0.001], "upper": port["upper"], "direction": "+z"}
    port["upper"] = [0, 0.01, 0.001]
    assert "touches no conductor" in undula.refuse(case)
    case["lumped"]["matching"] = upper_half | {"capacitance": 2e-12}
    result = undula.run(case)
    found = result.read("s", "resistance") + 1j * result.read("s", "reactance")
    assert found[:2] == pytest.approx((LINE_OHMS + impedance_of({"capacitance": 2e-12}))[:2], rel=0.08)


@pytest.mark.parametrize(
    ("values", "message"),
    [({}, "needs a resistance"), ({"resistance": 1, "capacitance": 1e-12}, 'needs a connection, "series" or')],
)
def test_a_circuit_that_is_not_defined_is_refused(undula, values, message):
    assert message in undula.refuse(loaded_line(**values))


@pytest.mark.parametrize("band", [(1, 1), (0.9, 1.1), (0.3, 3), (0.02, 2)])
@pytest.mark.parametrize("tangent", [1e-4, 0.02, 0.2])
def test_a_loss_tangent_holds_over_the_band(undula, band, tangent):
    tones = np.unique([1, *np.geomspace(*band, 9)])
    material = {"permittivity": 4.4, "loss_tangent": tangent, "frequency": 1}
    case = section([0.01], 0.005, [box([-1, -1], [1, 1])], {"core": material}, tones, 1, "pec")
    result = undula.run(case)
    epsilon = (result.read("m", "effective_index") + 1j * result.read("m", "extinction"))[:, 0] ** 2
    assert epsilon.imag / epsilon.real == pytest.approx(tangent, rel=0.015)
    assert epsilon.real[tones == 1] == pytest.approx(4.4, rel=1e-6)
    assert epsilon.real == pytest.approx(4.4 * tones ** (-2 / np.pi * np.arctan(tangent)), rel=0.3 * tangent)


def test_a_line_loses_what_its_loss_tangent_says(anywhere):
    case = line(LINE_OHMS / 2, LINE_OHMS / 2) | {"background": "board"}
    case["material"] = {"board": {"permittivity": 4, "loss_tangent": 0.02}}
    power = anywhere.run(case, "monitor.s.drive=a").read("s", "power")[:, 1]
    assert -np.log(power) == pytest.approx(2 * np.pi * TONES / 299792458 * 2 * 0.1 * 0.02, rel=0.03)
