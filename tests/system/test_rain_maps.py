"""The time axis and the units of a netCDF file drive a stack of rain maps."""

import numpy as np
import pytest

from geodata import UTM, write_netcdf

HOURS = {"units": "hours since 2021-07-14 00:00:00"}
RATES = np.array([1.0, 2, 4, 8, 16, 32])  # In mm/h, for half an hour each from 00:00 on.
PLACE = {"latitude": (np.float32([35, 34, 33]), {}), "longitude": (np.float32([241, 242, 243]), {})}


def storm(undula, values, times, others=None, stated=None, form="NETCDF4", time=None, **attributes):
    axes = {"valid_time": (times, HOURS | (time or {}))} | PLACE
    path = write_netcdf(
        undula.directory / "rain.nc", values[:, None, None] * np.ones((3, 3)), axes, form, others, **attributes
    )
    return {
        "solver": "shallow_water",
        "mesh": {"lower": [390e3, 3770e3], "upper": [391e3, 3771e3], "cells": 4},
        "time": {"start": "2021-07-14T00:45:00", "end": "2021-07-14T03:00:00"},
        "terrain": {"manning": 0.03, "crs": UTM},
        "source": {"storm": {"kind": "rain", "map": {"file": path}} | (stated or {})},
    }


STARTS = np.arange(6) / 2
BOUNDS = {"spans": (["valid_time", "ends"], np.transpose([STARTS, STARTS + 0.5]), {})}
FORMS = {
    "rates": (RATES, STARTS, {"units": "mm hr-1"}),
    "the same unit twice": (RATES, STARTS, {"units": "mm hr-1", "stated": {"unit": "mm/h"}}),
    "no unit in the file": (RATES, STARTS, {"stated": {"unit": "mm/h"}, "form": "NETCDF3_CLASSIC"}),
    "mass flux": (RATES / 3600, STARTS + 0.25, {"units": "kg m-2 s-1", "others": BOUNDS, "time": {"bounds": "spans"}}),
    "bounded depths": (RATES / 2, STARTS + 0.5, {"units": "kg m-2", "others": BOUNDS, "time": {"bounds": "spans"}}),
    "depths before": (RATES / 2000, STARTS + 0.5, {"units": "m", "stated": {"period": "before"}}),
    "depths after": (RATES / 50.8, STARTS, {"units": "inches", "stated": {"period": "after"}}),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_rain_of_the_run_is_that_of_its_dates(undula, form):
    values, times, more = FORMS[form]
    millimetres = RATES[1] / 4 + RATES[2:].sum() / 2
    assert undula.run(storm(undula, values, times, **more)).results["rain"] == pytest.approx(
        1e3 * millimetres, rel=1e-6
    )


@pytest.mark.parametrize(
    ("more", "words", "message"),
    [
        ({"units": "mm"}, [], 'give period = "before"'),
        ({"units": "in/h", "stated": {"unit": "mm/h"}}, [], "leave the key out"),
        ({}, [], "it needs a unit"),
        ({"units": "mm/h"}, ["time={end=60}"], "time.start is no date"),
        ({"units": "mm/h"}, ["time.end=2021-07-14T04:00:00"], "would continue the stack"),
        ({"units": "mm/h", "time": {"calendar": "360_day"}}, [], "360_day"),
        ({"units": "mm/h"}, ["terrain={manning=0.03}"], "longitude and latitude"),
    ],
)
def test_a_stack_that_is_ambiguous_or_does_not_fit_is_refused(undula, more, words, message):
    assert message in undula.refuse(storm(undula, RATES, STARTS, **more), *words)
