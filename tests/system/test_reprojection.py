"""Terrain and layers in any coordinate system and unit come to lie on one metric mesh. PROJ is the judge."""

import json
import re
import subprocess

import numpy as np
import pytest
import xarray

import undula as package

from geodata import (
    DEGREES,
    UTM,
    cells_in,
    centres,
    moved,
    rasterio,
    system_of,
    terrain,
    write_netcdf,
    write_raster,
)
from harness import PROGRAM, probe, rain, snapshot, write_ascii_grid

EAST, NORTH = 390_000, 3_770_000
FOOT = 1200 / 3937
PIXELS = {UTM: 20, DEGREES: 2e-4, "EPSG:2229+6360": 65, "EPSG:3857": 24}


def valley(x, y):
    """It falls to the south, and ends in an ellipse."""
    u, v = x - EAST, y - NORTH
    return np.where(np.hypot(u / 600, v / 800) < 1, 200 + 0.02 * v + 0.05 * np.hypot(u, 40), np.nan)


def sampled(system, function=valley, shape=(100, 90), finer=1):
    pixel, shape = PIXELS[system] / finer, (shape[0] * finer, shape[1] * finer)
    x, y = moved(EAST, NORTH, UTM, system)
    place = rasterio.Affine(pixel, 0, x - pixel * shape[1] / 2, 0, -pixel, y + pixel * shape[0] / 2)
    return function(*moved(*centres(place, shape), system, UTM)), place


def write_terrain(folder, form, finer=1):
    if form == "degrees":
        values, place = sampled(DEGREES, finer=finer)
        x, y = centres(place, values.shape)
        axes = {"lat": (y[:, 0], {"units": "degrees_north"}), "lon": (x[0], {"units": "degrees_east"})}
        return write_netcdf(folder / "dem.nc", values, axes, units="m")
    if form == "tiles":
        values, place = sampled(UTM, finer=finer)
        high, wide = 50 * finer, 45 * finer
        return [
            write_raster(folder / f"{i}-{j}.tif", values[j:, i:][:high, :wide], place @ place.translation(i, j), UTM)
            for i in (0, wide)
            for j in (0, high)
        ]
    system = {"utm": UTM, "feet": "EPSG:2229+6360", "mercator": "EPSG:3857"}[form]
    values, place = sampled(system, finer=finer)
    return write_raster(folder / "dem.tif", values / (FOOT if form == "feet" else 1), place, system)


def in_degrees(*points):
    return np.transpose(moved(*np.transpose(np.add(points, [EAST, NORTH])), UTM, DEGREES)).tolist()


def test_one_catchment_floods_alike_in_every_form(undula, full):
    """Pixels of 5 m hold its outline well enough for the volume. Without --full, it floods on cells of 20 m, and
    its peak is compared with that on cells of 8 m without sub-grid terrain."""
    volumes, peaks = {}, {}
    outlet = {"kind": "discharge", "line": in_degrees([-500, -600], [500, -600])}
    for form in ("utm", "degrees", "feet", "mercator", "tiles"):
        case = terrain(write_terrain(undula.directory, form, 4), time={"end": 1800}, boundary={"all": "open"})
        case["monitor"]["outlet"] = outlet
        case["source"] = {"storm": rain("60 * (t < 1200)")}
        result = undula.run(case, *[] if full else ["time.end=1"])
        volumes[form] = result.results["rain"] * (1 if full else 1200)
        peaks[form] = (result if full else undula.run(case, "mesh.spacing=20")).results["outlet"]["peak_discharge"]
        error = result.read("start", "bed")[0] - valley(*cells_in(result, UTM))
        assert np.nanmedian(np.abs(error)) < 0.003, form
    print("figure:", volumes, peaks)
    assert list(volumes.values()) == pytest.approx([np.pi * 600 * 800 * 0.02] * 5, rel=0.0025)
    assert list(peaks.values()) == pytest.approx([peaks["utm"] if full else 18.2] * 5, rel=0.025 if full else 0.1)
    assert (volumes["tiles"], peaks["tiles"]) == (volumes["utm"], peaks["utm"])


def test_a_warped_run_is_the_same_on_any_ranks_from_its_resolved_input_and_resumed(undula):
    case = terrain(write_terrain(undula.directory, "degrees"), time={"end": 60}, source={"storm": rain(500)})
    case["monitor"]["start"] = snapshot(every=30)
    case["mesh"] = dict(zip(("lower", "upper"), in_degrees([-300, -500], [400, 200]), strict=True)) | {"spacing": 25}
    whole = undula.run(case)
    assert "EPSG:32611 (WGS 84 / UTM zone 11N); the terrain is warped from EPSG:4326" in whole.out
    assert "warning" not in whole.err
    assert whole.read("start", "x")[[0, -1]] == pytest.approx([EAST - 300, EAST + 400], abs=30)
    begun = undula.run(case, "time.end=30", "run.checkpoint_every=1h")
    undula.call("run", undula.write(case), "--resume", "--output", begun.folder)
    for other in (undula.run(case, ranks=2), undula.run(whole.folder / "input.toml"), begun):
        assert np.array_equal(other.read("start", "depth"), whole.read("start", "depth"))


def test_the_system_can_be_chosen_unless_it_is_not_true_to_scale(undula):
    case = terrain(write_terrain(undula.directory, "utm"))
    chosen = undula.run(case, "terrain.crs=EPSG:26945")
    assert system_of(chosen).to_epsg() == 26945
    assert np.nanmedian(np.abs(chosen.read("start", "bed")[0] - valley(*cells_in(chosen, UTM)))) < 0.003
    assert "21% from true" in undula.refuse(case, "terrain.crs=EPSG:3857")
    assert "needs a projection" in undula.refuse(case, f"terrain.crs={DEGREES}")


def test_feet_become_metres_with_no_resampling(undula):
    values, place = sampled("EPSG:2229+6360")
    path = write_raster(undula.directory / "dem.tif", values, place, "EPSG:2229")
    for unit, metres in (("ftUS", FOOT), ("m", 1)):
        result = undula.run(terrain({"file": path, "unit": unit}), "run.precision=double")
        assert result.read("start", "bed")[0] == pytest.approx(values[::-1] * metres, rel=1e-6, nan_ok=True)
    assert np.allclose(cells_in(result, "EPSG:2229")[0], centres(place, values.shape)[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("crs", "unit", "metres"), [(UTM, "cm", 0.01), (UTM + "+5715", None, -1), (UTM, "m a.s.l.", 1)]
)
def test_heights_are_converted_and_depths_turned_over(undula, crs, unit, metres):
    values, place = sampled(UTM)
    path = write_raster(undula.directory / "dem.tif", values, place, crs, unit)
    assert undula.run(terrain(path)).read("start", "bed")[0] == pytest.approx(values[::-1] * metres, nan_ok=True)
    as_stored = undula.run(terrain({"file": path, "convert": False}))
    assert as_stored.read("start", "bed")[0] == pytest.approx(values[::-1], nan_ok=True)


def test_a_grid_in_degrees_that_does_not_say_so_is_known_by_its_slopes(undula):
    values, place = sampled(DEGREES)
    path = write_ascii_grid(undula.directory / "srtm.asc", values[::-1], place @ (0, len(values)), place.a)
    result = undula.run(terrain(path))
    assert "taken to be in degrees" in result.err
    assert np.nanmedian(np.abs(result.read("start", "bed")[0] - valley(*cells_in(result, UTM)))) < 0.003
    assert "warning" not in undula.run(terrain(path), f"terrain.crs={DEGREES}").err


def plane(x, y):
    return 300 + 0.02 * (x - EAST) + 0.03 * (y - NORTH)


def test_a_rotated_raster_is_set_upright(undula):
    place = rasterio.Affine.translation(EAST, NORTH) @ rasterio.Affine.rotation(25) @ rasterio.Affine.scale(10, -10)
    result = undula.run(terrain(write_raster(undula.directory / "a.tif", plane(*centres(place, (60, 80))), place, UTM)))
    error = result.read("start", "bed")[0] - plane(*cells_in(result, UTM))
    assert np.nanmedian(np.abs(error)) < 1e-3
    assert np.isfinite(error).sum() * np.diff(result.read("start", "x"))[0] ** 2 == pytest.approx(48e4, rel=0.01)


def test_the_zeros_round_a_warped_raster_are_masked_and_a_sea_is_not(undula):
    values, place = sampled(UTM)
    rows, columns = np.indices(values.shape)
    inside = np.abs(rows - 49.5) / 56 + np.abs(columns - 44.5) / 51 < 1
    for heights, masked in ((800 + rows, ~inside), (np.minimum(rows, 3) + 0.5, inside & ~inside)):
        path = write_raster(undula.directory / "a.tif", heights * inside, place, UTM, nodata=None)
        assert np.array_equal(np.isnan(undula.run(terrain(path)).read("start", "bed")[0]), masked)


@pytest.mark.parametrize("form", ["utm", "degrees"])
def test_every_layer_is_brought_onto_the_mesh(undula, form):
    def level(x, y):
        return plane(x, y) - 50

    def layer(name, function, system, unit=None):
        return {
            "file": write_raster(undula.directory / name, *sampled(system, function, shape=(130, 120)), system, unit)
        }

    case = terrain(write_terrain(undula.directory, form), time={"end": 0.36}, monitor={"start": snapshot()})
    case["initial"] = {"level": layer("level.tif", lambda x, y: level(x, y) / 0.3048, "EPSG:3857", "ft")}
    case["source"] = {
        "storm": {"kind": "rain", "map": layer("rain.tif", lambda x, y: plane(x, y) / 25.4, DEGREES, "in/hr")}
    }
    result = undula.run(case, "run.precision=double")
    x, y = cells_in(result, UTM)
    on_land = np.isfinite(result.read("start", "bed")[0])
    wet = result.read("start", "depth")[0] > 0
    assert wet.sum() > 1000
    assert result.read("start", "level")[0][wet] == pytest.approx(level(x, y)[wet], abs=1e-3)
    area = (x[0, 1] - x[0, 0]) ** 2
    assert result.results["rain"] == pytest.approx(plane(x, y)[on_land].sum() * area * 1e-7, rel=1e-5)
    write_raster(undula.directory / "level.tif", *sampled(DEGREES, level, shape=(30, 30)), DEGREES)
    assert "the file ends short of" in undula.refuse(case)


@pytest.mark.parametrize(("first", "middle"), [(0.0, 0), (-180.0, 180)])
def test_a_box_is_cut_from_the_globe_across_its_seam(undula, first, middle):
    def sea(lon, lat):
        return -3000 + 1000 * np.sin(np.radians(lon)) + 10 * lat

    lon, lat = np.arange(first, first + 360), np.arange(-90.0, 91)
    path = write_netcdf(undula.directory / "a.nc", sea(*np.meshgrid(lon, lat)), {"lat": (lat, {}), "lon": (lon, {})})
    result = undula.run(terrain(path, mesh={"lower": [middle - 12, -25], "upper": [middle + 12, -10]}))
    assert "+proj=stere" in result.out
    assert result.read("start", "bed")[0] == pytest.approx(sea(*cells_in(result, DEGREES)), abs=0.5)
    assert "crop it" in undula.refuse(terrain(path))


def test_positions_may_be_in_degrees_or_in_the_system_of_the_terrain(undula):
    def run(system):
        def at(*points):
            return np.transpose(moved(*np.transpose(np.add(points, [EAST, NORTH])), UTM, system)).tolist()

        case = terrain(path, time={"end": 30}, region=[{"polygon": at([5, 5], [205, 35], [55, 305]), "depth": 1}])
        case["region"].append({"center": at([-200, 100])[0], "radius": 77, "depth": 2})
        case["source"] = {"pipe": {"kind": "inflow", "position": at([-105, -95])[0], "discharge": 5}}
        case["monitor"] = {"gauges": probe(at([-105, -95], [60, 70], [-200, 100]))}
        return undula.run(case).read("gauges", "depth")

    path = write_terrain(undula.directory, "mercator")
    expected = run(UTM)
    assert expected[-1].min() > 0.01
    for system in (DEGREES, "EPSG:3857"):
        assert run(system) == pytest.approx(expected, abs=1e-5)


def test_all_outputs_fall_into_place(undula):
    case = terrain(write_terrain(undula.directory, "mercator"), time={"end": 2}, initial={"level": 205})
    part = dict(zip(("lower", "upper"), in_degrees([-300, -500], [400, 200]), strict=True))
    case["monitor"] |= {"movie": snapshot(every=1, stride=2, **part), "flood": {"kind": "envelope"}}
    case["monitor"]["gauge"] = probe(in_degrees([0, 0]))
    result = undula.run(case)
    for name in ("movie.bed.vrt", 'NETCDF:"{}/movie.h5":bed', "flood.max_level.tif"):
        with rasterio.open(name.format(result.folder) if "{" in name else result.folder / name) as file:
            assert file.crs.to_epsg() == 32611
            values, ground = file.read(file.count, masked=True), valley(*centres(file.transform, file.shape))
            if "flood" in name:
                assert 204.5 < np.nanmax(ground[~values.mask]) < 205.1
            else:
                assert (file.count, np.nanmedian(np.abs(values.filled(np.nan) - ground)) < 0.003) == (3, True)
    for name in ("movie", "flood", "gauge"):
        with xarray.open_dataset(result.folder / f"{name}.h5", engine="h5netcdf") as data:
            assert all(each.grid_mapping == "crs" and "crs" in each.coords for each in data.data_vars.values())
    swept = undula.run(case, "--vary", "initial.level=204,205", command="sweep")
    assert system_of(swept, "gauge").to_epsg() == 32611


def test_python_keeps_what_an_array_says_of_itself_and_draws_gauges_in_degrees(undula):
    values, place = sampled("EPSG:2229+6360")
    x, y = centres(place, values.shape)
    coords = {"y": y[:, 0], "x": x[0], "ref": ((), 0, {"crs_wkt": rasterio.CRS.from_epsg(2229).to_wkt()})}
    depth = xarray.DataArray(values / 0.3048, coords, ("y", "x"), attrs={"units": "ft", "positive": "down"})
    case = terrain({"file": depth}, run={"device": "cpu"})
    with pytest.warns(package.UndulaWarning, match="converted by its attributes"):
        bed = package.run(case, output=undula.directory / "out")["start"].bed[0]
    assert bed.values == pytest.approx(-values[::-1], nan_ok=True)
    assert np.diff(bed.x) == pytest.approx(65 * FOOT)
    case = terrain(write_terrain(undula.directory, "utm"), monitor={"gauge": probe(in_degrees([50, 70]))})
    undula.call("check", undula.write(case), "--sketch", "sketch.h5")
    with xarray.open_dataset(undula.directory / "sketch.h5", engine="h5netcdf") as sketch:
        [point] = json.loads(sketch.layout)["input"]["monitor"]["gauge"]["points"]
    assert point == pytest.approx([EAST + 50, NORTH + 70], abs=1e-3, rel=0)


def test_polygons_of_any_format_give_their_attributes_as_values(undula):
    def square(x, y, size):
        return [in_degrees([x, y], [x + size, y], [x + size, y + size], [x, y + size], [x, y])]

    shapes = [(square(0, 0, 100), 3, "house"), (square(60, 60, 100), 5, "house"), (square(-200, 0, 60), None, "pond")]
    features = [
        {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": rings}, "properties": {"h": h, "use": use}}
        for rings, h, use in shapes
    ]
    (undula.directory / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    for words in (["a.shp", "-t_srs", "EPSG:2229"], ["a.gpkg"], ["a.gpkg", "-update", "-nln", "b", "-t_srs", UTM]):
        subprocess.run(["ogr2ogr", words[0], "a.geojson", *words[1:]], cwd=undula.directory, check=True)
    case = terrain(write_terrain(undula.directory, "utm"))
    bare = undula.run(case)
    x, y = cells_in(bare, UTM)
    expected = np.zeros(x.shape)
    for start, height in ((0, 6), (60, 10)):
        expected[(np.abs(x - EAST - start - 50) < 50) & (np.abs(y - NORTH - start - 50) < 50)] = height
    houses = {"raise": {"attribute": "h", "scale": 2}, "where": "use = 'house'"}
    for file in ({"file": "a.geojson"}, {"file": "a.shp"}, {"file": "a.gpkg", "layer": "b"}):
        raised = undula.run(case | {"region": [file | houses]}).read("start", "bed")[0] - bare.read("start", "bed")[0]
        assert np.nan_to_num(raised) == pytest.approx(expected, abs=1e-4)
    for region, message in (
        ({"file": "a.gpkg", "raise": 1}, 'has the layers ["a", "b"]'),
        ({"file": "a.shp", "raise": {"attribute": "h"}}, 'has nothing for "h"'),
        ({"file": "a.shp", "raise": {"attribute": "tall"}}, 'but has ["h", "use"]'),
        ({"file": "a.shp", "manning": {"attribute": "h"}, "where": "h > 0"}, "land-use code"),
        ({"file": "a.gpkg", "layer": "b", "raise": 1, "where": '"tall" <> 3'}, "where is not understood"),
        ({"file": "a.shp", "raise": 1, "where": "h >"}, "where is not understood"),
    ):
        assert message in undula.refuse(case | {"region": [region]})


def test_a_run_without_geographic_files_needs_no_gdal(undula):
    name = re.search(rb"libgdal\.so\.\d+", PROGRAM.read_bytes())[0].decode()
    (undula.directory / name).write_text("")
    missing = {"env": {"LD_LIBRARY_PATH": str(undula.directory)}}
    axes = {"y": (np.arange(9.0), {"units": "m"}), "x": (np.arange(8.0), {"units": "m"})}
    case = terrain(write_netcdf(undula.directory / "a.nc", np.ones((9, 8)), axes, units="m"), initial={"level": 3})
    result = undula.run(case | {"monitor": {"flood": {"kind": "envelope"}}}, **missing)
    assert (result.read("flood", "max_depth") == 2).all()
    assert "no GeoTIFF" in result.err
    assert "needs GDAL" in undula.refuse(terrain(write_terrain(undula.directory, "utm")), **missing)
