"""Rasters as GIS programs write them."""

import numpy as np
import pytest

from harness import snapshot

rasterio = pytest.importorskip("rasterio")
warp = pytest.importorskip("rasterio.warp")
netcdf = pytest.importorskip("netCDF4")

UTM = "EPSG:32611"
DEGREES = "EPSG:4326"


def terrain(bed, **tables):
    return {
        "solver": "shallow_water",
        "time": {"end": 0},
        "terrain": {"bed": bed if isinstance(bed, dict) else {"file": bed}, "manning": 0.04},
        "monitor": {"start": snapshot(fields=["bed"])},
    } | tables


def moved(x, y, source, target):
    x, y = np.broadcast_arrays(x, y)
    return [np.reshape(each, x.shape) for each in warp.transform(source, target, x.ravel(), y.ravel())]


def centres(place, shape):
    rows, columns = np.indices(shape) + 0.5
    return place * (columns, rows)


def write_raster(path, values, place, crs, unit=None, driver="GTiff", **options):
    """The first row is the top one."""
    options = {"dtype": "float64", "nodata": -9999} | options
    with rasterio.open(path, "w", driver, *values.shape[::-1], 1, crs, place, **options) as file:
        file.write(np.nan_to_num(values, nan=options["nodata"] or 0).astype(options["dtype"]), 1)
        if unit:
            file.units = [unit]
    return path


def write_netcdf(path, values, axes, form="NETCDF4", others=None, **attributes):
    """`axes` maps the name of each, slowest first, to its coordinates and their attributes. Nothing is packed."""
    with netcdf.Dataset(path, "w", format=form) as file:

        def add(name, dimensions, data, stated):
            for dimension, size in zip(dimensions, np.shape(data), strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, size)
            stated = dict(stated)
            variable = file.createVariable(
                name, np.asarray(data).dtype, dimensions, fill_value=stated.pop("_FillValue", None)
            )
            variable.set_auto_maskandscale(False)
            variable.setncatts(stated)
            variable[...] = data

        for name, (coordinates, stated) in axes.items():
            add(name, [name], coordinates, stated)
        for name, other in (others or {}).items():
            add(name, *other)
        add("z", list(axes), values, attributes)
    return path


def system_of(result, monitor="start"):
    with netcdf.Dataset(result.folder / f"{monitor}.h5") as file:
        return rasterio.CRS.from_wkt(file["crs"].crs_wkt)


def cells_in(result, system):
    """Where the centres of its cells lie in another system."""
    return moved(*np.meshgrid(result.read("start", "x"), result.read("start", "y")), system_of(result), system)
