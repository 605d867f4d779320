"""The sphere, the Earth's spin, the wind, the air's pressure, tides that vary along a side, and faults."""

import numpy as np
import pytest
import rasterio
from scipy.special import eval_legendre

from geodata import write_netcdf
from harness import observed_orders, probe, rain, snapshot, water

G, RADIUS, OMEGA = 9.81, 6371008.8, 7.292115e-5

both_schemes = pytest.mark.parametrize("subgrid", [1, 2], ids=["collocated", "subgrid"])


def ocean(lower, upper, spacing, end, subgrid=1, bed=-4000, **tables):
    return {
        "solver": "shallow_water",
        "mesh": {"coordinates": "degrees", "lower": lower, "upper": upper, "spacing": spacing},
        "time": {"end": end},
        "terrain": {"bed": bed, "subgrid": subgrid, "manning": 0},
        "initial": {"level": 0},
        "monitor": {"last": snapshot()},
    } | tables


def places(result):
    return np.meshgrid(result.read("last", "x"), result.read("last", "y"))


@both_schemes
def test_still_water_stays_still_on_the_sphere(anywhere, subgrid):
    bed = "-2000 + 2500 * sin(x / 5) * cos(y / 7) + 300 * sin(x * y)"
    result = anywhere.run(ocean([150, -30], [230, 80], 2, 20000, subgrid, bed, boundary={"all": "open"}))
    wet = result.read("last", "depth")[-1] > 0
    assert 0.5 < wet.mean() < 1
    assert np.abs(result.read("last", "level")[-1][wet]).max() < 1e-10
    assert result.read("last", "speed")[-1].max() < 1e-10


@both_schemes
def test_a_zonal_flow_stays_in_geostrophic_balance_to_second_order(undula, subgrid):
    """Case 2 of Williamson and others (1992), between two walls."""
    level = f"-({RADIUS * OMEGA * 20} + 200) / {G} * sin(y * pi / 180)^2"
    initial = {"level": level, "velocity_x": "20 * cos(y * pi / 180)"}
    errors = []
    for spacing in (4, 2, 1):
        case = ocean([0, -60], [24, 60], spacing, 86400, subgrid, -3000, initial=initial, boundary={"x": "periodic"})
        errors.append(undula.run(case | {"exact": {"level": level}}).summary["errors"]["level"]["l1"])
    print(f"figure: geostrophic flow, subgrid {subgrid}: orders {observed_orders([1, 2, 4], errors)}, errors {errors}")
    assert observed_orders([1, 2, 4], errors).min() > 1.85


@both_schemes
def test_a_sphere_rings_at_the_frequency_of_its_legendre_mode(undula, subgrid):
    """The walls lie where the mode's slope is zero."""
    wall = np.degrees(np.arcsin(np.sqrt(3 / 7)))
    period = 2 * np.pi * RADIUS / np.sqrt(G * 4000 * 20)
    mode = "(35 * sin(y * pi / 180)^4 - 30 * sin(y * pi / 180)^2 + 3) / 8"
    case = ocean(
        [0, -wall], [4, wall], [2, wall / 40], 1.25 * period, subgrid, initial={"level": mode}, earth={"rotation": 0}
    )
    result = undula.run(case | {"monitor": {"last": snapshot(every=period / 4)}})
    exact = eval_legendre(4, np.sin(np.radians(places(result)[1])))
    assert result.read("last", "level")[2] == pytest.approx(-exact, abs=0.005)
    assert result.read("last", "level")[5] == pytest.approx(0, abs=0.01)


@both_schemes
def test_a_wave_spreads_along_great_circles(undula, subgrid):
    def away(x, y):
        x, y = np.radians(x - 180), np.radians(y)
        return RADIUS * np.arccos(np.sin(y) * np.sin(np.pi / 3) + np.cos(y) * np.cos(np.pi / 3) * np.cos(x))

    hump = "exp(-(((x - 180) / 4)^2 + ((y - 60) / 2)^2))"
    gauges = [[180, 45], [180, 75], [-150.2, 60], [150.2, 60], [196, 48]]
    case = ocean([140, 40], [220, 80], [0.5, 0.25], 9500, subgrid, initial={"level": hump}, earth={"rotation": 0})
    result = undula.run(
        case | {"boundary": {"all": "open"}, "monitor": {"buoys": probe(gauges, fields="level", every=20)}}
    )
    lags = result.read("buoys", "time")[result.read("buoys", "level").argmax(axis=0)] - away(
        *np.transpose(gauges)
    ) / np.sqrt(G * 4000)
    assert np.ptp(lags) < 100
    assert abs(result.results["imbalance"]) < 1e-12 * result.results["stored"]


@both_schemes
def test_volumes_on_the_sphere_are_true(undula, subgrid):
    sources = {
        "storm": rain(3600),
        "shower": rain(3600, map="y > 50"),
        "river": {"kind": "inflow", "center": [5, 60], "radius": 3e5, "discharge": 1e6},
    }
    sides = {"y_upper": {"kind": "discharge", "value": 2e6}, "x_lower": {"kind": "discharge", "value": 4e6}}
    case = ocean([0, 30], [10, 70], 1, 1000, subgrid, -100, source=sources, boundary=sides)
    case["monitor"] = {"north": {"kind": "discharge", "line": [[0, 70], [10, 70]]}, "flood": {"kind": "envelope"}}
    result = undula.run(case, "run.precision=double")
    area = RADIUS**2 * np.radians(10) * (np.sin(np.radians(70)) - np.sin(np.radians([30, 50])))
    assert result.results["rain"] == pytest.approx(area.sum(), rel=1e-6)
    assert result.results["flood"]["wet_area"] == pytest.approx(area[0], rel=1e-6)
    assert result.results["in"] == pytest.approx(7e9, rel=1e-6)
    assert result.read("north", "discharge")[-1] == pytest.approx(2e6, rel=1e-6)
    assert abs(result.results["imbalance"]) < 1e-12 * result.results["stored"]


@both_schemes
def test_a_current_on_a_flat_mesh_turns_in_an_inertial_circle(undula, subgrid):
    period = np.pi / OMEGA / np.sin(np.radians(-40))
    case = water(
        [1e5, 1e5],
        4,
        abs(period),
        terrain={"subgrid": subgrid},
        initial={"depth": 1, "velocity_x": 0.1},
        earth={"latitude": -40},
    )
    result = undula.run(
        case | {"boundary": {"all": "periodic"}, "monitor": {"buoy": probe([[0, 0]], every=abs(period) / 4)}}
    )
    assert result.read("buoy", "discharge_y")[:, 0] == pytest.approx([0, 0.1, 0, -0.1, 0], abs=1.5e-3)


@both_schemes
def test_the_wind_sets_a_lake_up(anywhere, subgrid):
    rising = "min(1, t / 40000)^2 * (3 - 2 * min(1, t / 40000))"
    case = water(
        [10e3, 6e3], [50, 30], 60000, terrain={"bed": -3, "manning": 0.03, "subgrid": subgrid}, initial={"level": 0}
    )
    case["atmosphere"] = {"wind_x": f"20 * {rising}", "wind_y": f"-15 * {rising}", "water_density": 1000}
    result = anywhere.run(case | {"monitor": {"last": snapshot(every=1000)}})
    # The square of the depth rises evenly downwind.
    x, y = places(result)
    square = (result.read("last", "depth")[-15:] ** 2).mean(axis=0)
    slopes = np.linalg.lstsq(np.transpose([x.ravel(), y.ravel(), np.ones(x.size)]), square.ravel())[0][:2]
    exact = 2 * 1.2 / 1000 * (0.75 + 0.067 * 25) / 1000 * 25 * np.array([20, -15]) / G
    print(f"figure: wind set-up, subgrid {subgrid}: {100 * (slopes / exact - 1)}%")
    assert slopes == pytest.approx(exact, rel=0.01)


@both_schemes
def test_a_travelling_low_raises_proudmans_wave(undula, subgrid):
    low = "exp(-((x - 100e3 - 20 * t) / 20e3)^2)"
    rise = 2000 / (1025 * G) / (1 - 400 / (G * 100))
    initial = {"level": f"{rise} * {low}", "discharge_x": f"{20 * rise} * {low}"}
    case = water(
        [400e3], 400, 8000, terrain={"bed": -100, "subgrid": subgrid}, initial=initial, monitor={"last": snapshot()}
    )
    result = undula.run(case | {"atmosphere": {"pressure": f"101325 - 2000 * {low}"}}, "run.precision=double")
    exact = rise * np.exp(-(((result.read("last", "x") - 260e3) / 20e3) ** 2))
    assert result.read("last", "level")[-1] == pytest.approx(exact, abs=0.015 * rise)


@both_schemes
def test_the_sea_is_level_again_when_a_storm_that_began_on_its_side_has_gone(anywhere, subgrid):
    storm = "101325 - 5000 * exp(-((x - 5 * t)^2 + (y - 1e5)^2) / 4e4^2)"
    case = water([2e5, 2e5], [20, 20], 1e5, terrain={"bed": -200, "manning": 0.025, "subgrid": subgrid})
    case |= {"initial": {"level": 0}, "boundary": {"all": "open"}, "atmosphere": {"pressure": storm}}
    assert np.abs(anywhere.run(case | {"monitor": {"s": snapshot()}}).read("s", "level")[-1]).max() < 0.01


@both_schemes
def test_tide_stations_may_be_in_any_order(undula, subgrid):
    stations = [{"position": [0, y], "value": f"{1 + y / 500 % 1} * sin(t / 300)"} for y in (0, 300, 700, 1000)]

    def levels(order):
        case = water([1000, 1000], [10, 10], 200, terrain={"bed": -5, "subgrid": subgrid}, initial={"level": 0})
        case["boundary"] = {"x_lower": {"kind": "level", "stations": [stations[n] for n in order]}}
        return undula.run(case | {"monitor": {"s": snapshot()}}).read("s", "level")

    assert np.array_equal(levels([2, 0, 3, 1]), levels(range(4)))


@both_schemes
def test_weather_from_a_netcdf_file_lifts_an_open_sea_as_a_barometer(undula, subgrid):
    """The file is in mb, with one level, latitudes that fall and longitudes from 0 to 360, as a reanalysis has them."""
    hours, latitudes, longitudes = np.arange(0, 49, 3), np.arange(60, 39, -1.0), np.arange(0, 360.0)
    fall = np.sin(np.pi / 2 * np.minimum(hours / 36, 1))[:, None, None] ** 2
    pressure = 1013 - fall * (20 + (latitudes[:, None] - 50) + 5 * np.sin(np.radians(10 * longitudes)))
    axes = {
        "time": (hours, {"units": "hours since 2020-02-09 00:00"}),
        "height": (np.zeros(1), {"units": "m"}),
        "latitude": (latitudes, {"units": "degrees_north"}),
        "longitude": (longitudes, {"units": "degrees_east"}),
    }
    write_netcdf(undula.directory / "era.nc", pressure[:, None], axes, units="mb")
    case = ocean(
        [-3, 48], [3, 52], 0.25, 0, subgrid, -900, boundary={"all": "open"}, atmosphere={"pressure": {"file": "era.nc"}}
    )
    result = undula.run(case | {"time": {"start": "2020-02-09T00:00", "end": "2020-02-11T00:00"}})
    x, y = places(result)
    exact = 100 * (20 + (y - 50) + 5 * np.sin(np.radians(10 * x))) / (1025 * G)
    assert result.read("last", "level")[-1] == pytest.approx(exact, abs=0.006)
    assert "its maps run from" in undula.refuse(
        case | {"time": {"start": "2020-02-09T00:00", "end": "2020-02-12T00:00"}}
    )


@both_schemes
@pytest.mark.parametrize("form", ["formula", "stations"])
def test_a_tide_that_varies_along_a_side_drives_a_current(undula, subgrid, form):
    """A level that falls along the coast is that of Manning's uniform flow."""
    rising = "min(1, t / 3000)"
    side = {"kind": "level", "value": f"0.05 * (1 - x / 2500) * {rising}"}
    if form == "stations":
        (undula.directory / "tide.csv").write_text("time,level\n0,0\n3000,0.05\n30000,0.05\n")
        stations = [
            {"position": [0, 0], "value": {"file": "tide.csv"}},
            {"position": [5000, 0], "value": f"-0.05 * {rising}"},
        ]
        side = {"kind": "level", "stations": stations}
    case = water(
        [5000, 1000],
        [50, 10],
        30000,
        terrain={"bed": "-5 + 0.05 * (1 - x / 2500)", "manning": 0.04, "subgrid": subgrid},
        initial={"level": 0},
    )
    result = undula.run(case | {"boundary": {"all": side, "y_lower": "wall"}, "monitor": {"last": snapshot()}})
    assert result.read("last", "discharge_x")[-1][:, 5:-5] == pytest.approx(
        5 ** (5 / 3) * np.sqrt(2e-5) / 0.04, rel=0.03
    )


def uplift(runner, fault, point):
    """At one point, which is the middle of a small mesh."""
    mesh = {"lower": np.subtract(point, 150), "upper": np.add(point, 150), "cells": 3}
    case = water([1, 1], 1, 0, terrain={"bed": -10}, initial={"level": 0}, fault=[fault], monitor={"last": snapshot()})
    result = runner.run(case | {"mesh": mesh}, "run.precision=double")
    assert result.read("last", "depth") == pytest.approx(10)
    return result.read("last", "level")[0, 1, 1]


@pytest.mark.parametrize(("rake", "expected"), [(0, -2.747e-3), (90, -3.564e-2)])
def test_a_fault_gives_okadas_check_values(undula, rake, expected):
    """Case 2 of his table 2, in km; and the same fault from its other references, and turned."""
    fault = {"length": 3000, "width": 2000, "dip": 70, "rake": rake, "slip": 1, "strike": 90}
    up, north = 2000 * np.sin(np.radians(70)), 2000 * np.cos(np.radians(70))
    for keys, point in [
        ({"position": [1500, 0], "depth": 4000, "reference": "bottom"}, [2000, 3000]),
        ({"position": [1500, north], "depth": 4000 - up}, [2000, 3000]),
        (
            {"position": [0, 0], "depth": 4000 - up / 2, "reference": "centroid", "strike": 180},
            [3000 - north / 2, -500],
        ),
    ]:
        assert uplift(undula, fault | keys, point) == pytest.approx(expected, rel=1e-3)


def test_a_vertical_fault_is_the_limit_of_a_steep_one(undula):
    fault = {"position": [0, 0], "depth": 0, "length": 3000, "width": 2000, "rake": 40, "slip": 1, "strike": 30}
    steep, vertical = (uplift(undula, fault | {"dip": dip}, [900, 400]) for dip in (89.99, 90))
    assert vertical == pytest.approx(steep, rel=1e-3)
    assert vertical > 0.1


@both_schemes
def test_a_fault_on_the_sphere_lifts_the_sea_as_on_a_plane(undula, subgrid):
    fault = {
        "position": [-179.5, 50],
        "depth": 5e3,
        "length": 100e3,
        "width": 50e3,
        "strike": 250,
        "dip": 15,
        "slip": 5,
    }
    result = undula.run(ocean([179.5, 49.5], [181.5, 51], 0.05, 0, subgrid, fault=[fault]))
    x, y = (each[17, 16] for each in places(result))
    east, north = RADIUS * np.radians([(x - 180.5) * np.cos(np.radians(y)), y - 50])
    assert result.read("last", "level")[0, 17, 16] == pytest.approx(
        uplift(undula, fault | {"position": [0, 0]}, [east, north]), abs=0.005
    )


def test_global_bathymetry_is_cut_across_the_date_line(undula):
    longitudes, latitudes = np.arange(-179.75, 180, 0.5), np.arange(-89.75, 90, 0.5)
    bed = -3000 + 100 * np.sin(np.radians(longitudes)) + latitudes[:, None]
    write_netcdf(
        undula.directory / "relief.nc",
        bed,
        {"lat": (latitudes, {"units": "degrees_north"}), "lon": (longitudes, {"units": "degrees_east"})},
    )
    case = ocean([170, -5], [200, 10], 1, 0, terrain={"bed": {"file": "relief.nc"}, "manning": 0.025})
    del case["mesh"]["spacing"]
    result = undula.run(case | {"monitor": {"last": snapshot(), "flood": {"kind": "envelope"}}})
    x, y = places(result)
    assert result.read("last", "bed")[0] == pytest.approx(-3000 + 100 * np.sin(np.radians(x)) + y)
    with rasterio.open(result.folder / "flood.max_level.tif") as file:
        assert (file.crs.to_epsg(), tuple(file.bounds), file.shape) == (4326, (170, -5, 200, 10), (30, 60))
    del case["mesh"]["lower"], case["mesh"]["upper"]
    assert "reaches a pole" in undula.refuse(case)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"mesh": {"coordinates": "degrees", "lower": [0, 60], "upper": [10, 90], "cells": 4}}, "reaches a pole"),
        ({"boundary": {"all": "periodic"}}, "latitude cannot be periodic"),
        ({"atmosphere": {"pressure": "1013 - x"}}, "seems to be in hPa"),
        (
            {"fault": [{"position": [5, 5], "depth": 5, "length": 90, "width": 40, "strike": 0, "dip": 9, "slip": 1}]},
            "in m, and not km",
        ),
    ],
)
def test_an_ocean_that_cannot_be_is_refused(undula, tables, words):
    assert words in undula.refuse(ocean([0, 0], [10, 10], 1, 10) | tables)


@both_schemes
def test_the_sea_that_a_fault_lifts_has_arrived_at_once(undula, subgrid):
    fault = {"position": [5e4, 5e4], "depth": 2e3, "length": 3e4, "width": 2e4, "dip": 20, "slip": 5, "strike": 0}
    monitors = {"first": snapshot(), "e": {"kind": "envelope", "wet_depth": 0.05}}
    case = water([1e5, 1e5], 50, 100, terrain={"bed": -4000, "subgrid": subgrid}, initial={"level": 0})
    result = undula.run(case | {"fault": [fault], "monitor": monitors})
    lifted = result.read("first", "level")[0]
    arrival = result.read("e", "arrival_time")[::subgrid, ::subgrid]
    assert (arrival[lifted > 0.06] == 0).all()
    assert not (arrival[lifted < 0.04] == 0).any()
    assert (result.read("e", "max_level")[::subgrid, ::subgrid][arrival > 0] > 0.049).all()
    assert (arrival > 0).sum() > (lifted > 0.06).sum() > 50
