"""Each form of raster that GDAL writes reads as rasterio reads it, and each mark of CF as netCDF4 reads it."""

import zipfile

import h5py
import numpy as np
import pytest
import rasterio.shutil

from geodata import UTM, centres, netcdf, rasterio, system_of, terrain, write_netcdf, write_raster
from harness import snapshot, wave

# The driver, the file's ending, the types that it holds, and its options.
FLOATS = ["float32", "float64", "int16", "int32"]
FORMS = [
    ("GTiff", "tif", [*FLOATS, "uint8", "uint16", "uint32"], {"tiled": True, "compress": "deflate"}),
    ("GTiff", "tif", FLOATS, {"profile": "baseline"}),
    ("GTiff", "tif", FLOATS, {"profile": "baseline", "tfw": True}),
    ("COG", "tif", FLOATS, {"compress": "lerc"}),
    ("AAIGrid", "asc", FLOATS, {}),
    ("netCDF", "nc", FLOATS, {}),
    ("netCDF", "nc", FLOATS, {"format": "nc4", "compress": "deflate"}),
    ("netCDF", "grd", FLOATS, {"format": "nc2", "write_bottomup": False}),
    ("VRT", "vrt", FLOATS, {}),
    ("HFA", "img", FLOATS, {}),
    ("EHdr", "bil", ["float32", "int16"], {}),
    ("ENVI", "dat", FLOATS, {}),
    ("ERS", "ers", FLOATS, {}),
    ("GPKG", "gpkg", ["float32"], {}),
    ("GSAG", "grd", ["float64"], {}),
    ("GSBG", "grd", ["float32"], {}),
    ("GS7BG", "grd", ["float64"], {}),
    ("SAGA", "sdat", ["float32", "int16"], {}),
    ("RST", "rst", ["float32", "int16"], {}),
    ("RRASTER", "grd", FLOATS, {}),
    ("PCIDSK", "pix", ["float32", "int16"], {}),
    ("PNG", "png", ["uint8", "uint16"], {}),
    ("XYZ", "xyz", ["float32"], {}),
    ("ZMap", "dat", ["float32"], {}),
    ("BT", "bt", ["float32", "int16"], {}),
    ("GRIB", "grb2", ["float32"], {}),
    ("ISIS3", "lbl", ["float32"], {}),
    ("MRF", "mrf", ["float32"], {"compress": "deflate"}),
    ("NITF", "ntf", ["float32", "int16"], {"icords": "N"}),
]


@pytest.mark.parametrize("number", range(len(FORMS)), ids=[f"{form[0]}-{n}" for n, form in enumerate(FORMS)])
def test_a_raster_has_the_values_mask_and_place_that_rasterio_reads(undula, number):
    driver, ending, types, options = FORMS[number]
    with rasterio.Env() as env:
        if driver not in env.drivers():
            pytest.skip(f"rasterio cannot write {driver}")
    random = np.random.default_rng(number)
    kind = str(random.choice(types))
    values = random.uniform(1, 200, random.integers(9, 70, 2))
    has_gaps = driver != "XYZ"
    values[random.random(values.shape) < 0.1 * has_gaps] = np.nan
    size = float(random.choice([0.5, 2, 30]))
    place = rasterio.Affine(size, 0, 4e5 + size * random.integers(99), 0, -size, 3.7e6 + size * random.integers(99))
    source = write_raster(
        undula.directory / "source.tif", values, place, UTM, dtype=kind, nodata=255 if "u" in kind else -9999
    )
    if driver in ("GTiff", "COG", "VRT", "netCDF", "HFA"):
        with rasterio.open(source, "r+") as file:
            file.scales, file.offsets = [0.25], [float(random.integers(50))]
    path = undula.directory / f"bed.{ending}"
    try:
        rasterio.shutil.copy(source, path, driver=driver, **options)
    except rasterio._err.CPLE_IllegalArgError:
        pytest.skip(f"rasterio's GDAL fails to write {driver}")
    result = undula.run(terrain(path), "run.precision=double", ranks=1 + (number % 10 == 0))
    with rasterio.open(path) as file:
        expected = file.read(1, masked=True).astype(float).filled(np.nan) * file.scales[0] + file.offsets[0]
        x, y = centres(file.transform, file.shape)
        assert np.isnan(expected).any() == has_gaps
        assert result.read("start", "bed")[0] == pytest.approx(expected[::-1], rel=1e-6, nan_ok=True)
        assert result.read("start", "x") == pytest.approx(x[0], abs=1e-6, rel=0)
        assert result.read("start", "y") == pytest.approx(y[::-1, 0], abs=1e-6, rel=0)
        if file.crs and driver != "ERS":  # Not every GDAL has ER Mapper's names.
            assert np.ravel(rasterio.warp.transform(system_of(result), file.crs, [4e5], [3.7e6])) == pytest.approx(
                [4e5, 3.7e6], abs=1e-3, rel=0
            )


def test_tiles_may_differ_in_type_and_leave_gaps(undula):
    place = rasterio.Affine(10, 0, 4e5, 0, -10, 3.7e6)
    values = np.random.default_rng(1).integers(1, 99, (20, 20)).astype(float)
    values[:10, :10] += 0.5
    values[3, 3] = values[10:, 10:] = np.nan
    kinds = {(0, 0): ("float32", -9999), (10, 0): ("int16", None), (0, 10): ("uint8", 255)}
    tiles = [
        write_raster(
            undula.directory / f"{i}-{j}.tif",
            values[j : j + 10, i : i + 10],
            place @ place.translation(i, j),
            UTM,
            dtype=kind,
            nodata=nodata,
        )
        for (i, j), (kind, nodata) in kinds.items()
    ]
    assert np.array_equal(undula.run(terrain(tiles)).read("start", "bed")[0], values[::-1], equal_nan=True)
    write_raster(tiles[1], values[:10, 10:], place @ place.translation(10, 0), UTM + "+5703", unit="metre")
    coarse = write_raster(undula.directory / "coarse.tif", np.zeros((1, 1)), place @ place.scale(20), UTM)
    with zipfile.ZipFile(undula.directory / "all.zip", "w") as archive:
        for path in (*tiles, coarse):
            archive.write(path, f"tiles/{path.name}")
    assert np.array_equal(undula.run(terrain("all.zip")).read("start", "bed")[0], np.nan_to_num(values[::-1]))
    assert "lies on an earlier tile" in undula.refuse(terrain([*tiles, tiles[0]]))
    write_raster(tiles[1], values[:10, 10:], place @ place.translation(10, 0), UTM, unit="ft")
    assert "state different units" in undula.refuse(terrain(tiles))


GROUND = np.arange(100, 220).reshape(10, 12)
AXES = {"y": (10.0 * np.arange(10), {}), "x": (10.0 * np.arange(12), {})}
MARKS = {
    "two marks": (GROUND.astype("f4"), {"_FillValue": np.float32(105), "missing_value": np.float32([110, 111])}),
    "valid range": (
        GROUND.astype("i2"),
        {"valid_range": np.int16([104, 200]), "scale_factor": 0.5, "add_offset": -7.0},
    ),
    "valid max": (GROUND.astype("f8"), {"valid_max": 210.0}),
    "unsigned": (GROUND.astype("u1").view("i1"), {"_Unsigned": "true", "_FillValue": np.int8(-100)}),
    "never written": (np.where(GROUND == 150, netcdf.default_fillvals["f4"], GROUND).astype("f4"), {}),
}


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize("kind", MARKS)
def test_missing_and_packed_values_read_as_netcdf_reads_them(undula, kind, form):
    path = write_netcdf(undula.directory / "a.nc", MARKS[kind][0], AXES, form, **MARKS[kind][1])
    with netcdf.Dataset(path) as file:
        expected = file["z"][:].astype(float).filled(np.nan)
    assert np.isnan(expected).any()
    assert np.array_equal(undula.run(terrain(path)).read("start", "bed")[0], expected, equal_nan=True)


@pytest.mark.parametrize("form", ["NETCDF3_64BIT_OFFSET", "NETCDF4"])
def test_the_units_and_the_system_of_a_netcdf_file_are_heeded(undula, form):
    axes = {"x": (400 + np.arange(12) / 100, {"units": "km"}), "y": (3700 + np.arange(10) / 100, {"units": "km"})}
    zone = {
        "grid_mapping_name": "transverse_mercator",
        "longitude_of_central_meridian": -117.0,
        "latitude_of_projection_origin": 0.0,
        "scale_factor_at_central_meridian": 0.9996,
        "false_easting": 500.0,
        "false_northing": 0.0,
    }
    stated = {"units": "feet", "positive": "down", "grid_mapping": "zone"}
    path = write_netcdf(
        undula.directory / "a.nc", GROUND.T * 1.0, axes, form, {"zone": ([], np.int32(0), zone)}, **stated
    )
    result = undula.run(terrain(path))
    assert result.read("start", "bed")[0] == pytest.approx(-0.3048 * GROUND)
    assert result.read("start", "x") == pytest.approx(4e5 + 10 * np.arange(12), abs=1e-6, rel=0)
    assert np.ravel(rasterio.warp.transform(system_of(result), UTM, [4e5], [3.7e6])) == pytest.approx(
        [4e5, 3.7e6], abs=1, rel=0
    )


def test_a_model_in_other_units_is_converted_for_any_solver(undula):
    def run(speed, x, unit, length):
        path = write_netcdf(undula.directory / "a.nc", speed, {"x": (x, {"units": length})}, units=unit)
        case = wave(mesh={"lower": [0], "upper": [1000], "cells": 100}, time={"end": 0.2}, units="si")
        case |= {"medium": {"speed": {"file": path}}, "initial": {"u": "exp(-((x - 500) / 50)^2)"}}
        return undula.run(case | {"monitor": {"end": snapshot()}}).read("end")

    x = np.linspace(0, 1000, 101)
    assert run(1.5 + x / 1e3, x / 1e3, "km s-1", "km") == pytest.approx(run(1500 + x, x, "m/s", "m"), abs=1e-5)
    run(1.5 + x / 1e3, x / 1e3, "km s-1", "km")
    assert "the mesh seems to be in km too" in undula.refuse(undula.directory / "case.toml", "mesh.upper=[1]")


@pytest.mark.parametrize(
    ("axes", "attributes", "message"),
    [
        (AXES, {"units": "K"}, 'in "K", which cannot be turned into m'),
        (AXES, {"units": "cubits_of_ur"}, "is no known unit"),
        (AXES | {"x": (AXES["x"][0], {"units": "s"})}, {}, "which is no known length"),
    ],
)
def test_a_unit_that_is_unknown_or_unfit_is_refused(undula, axes, attributes, message):
    assert message in undula.refuse(terrain(write_netcdf(undula.directory / "a.nc", GROUND * 1.0, axes, **attributes)))


def test_attributes_of_variable_length_are_read(undula):
    with h5py.File(undula.directory / "a.h5", "w") as file:
        file["ground/bed"] = GROUND
        file["ground/bed"].attrs["units"] = "cm"
    result = undula.run(terrain({"file": "a.h5", "origin": [0, 0], "spacing": 5}))
    assert result.read("start", "bed")[0] == pytest.approx(GROUND / 100)
