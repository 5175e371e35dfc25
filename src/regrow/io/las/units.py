"""The unit that a LAS file's coordinate system declares. The points alone cannot tell feet from metres."""

import re

import laspy
from laspy.vlrs.known import GeoKeyDirectoryVlr, WktCoordinateSystemVlr

LINEAR_UNITS_KEY = 3076  # GeoTIFF's ProjLinearUnitsGeoKey
EPSG_UNITS = {9001: "m", 9002: "ft", 9003: "ft"}  # the US survey foot is longer by two in a million
METRES = {1.0: "m", 0.3048: "ft"}


def declared_unit(header: laspy.LasHeader) -> str | None:
    """`m` or `ft`, or None where the file does not say."""
    for record in (*header.vlrs, *(header.evlrs or ())):
        if isinstance(record, WktCoordinateSystemVlr):
            # The axes' unit is the last one of the horizontal system. An ellipsoid's and an angle's come before it.
            horizontal = re.split(r"VERT_?C", record.string)[0]
            if factors := re.findall(r'UNIT\[\s*"[^"]*"\s*,\s*(\d+\.?\d*)', horizontal):
                return METRES.get(round(float(factors[-1]), 4))
        elif isinstance(record, GeoKeyDirectoryVlr):
            for key in record.geo_keys:
                if key.id == LINEAR_UNITS_KEY:
                    return EPSG_UNITS.get(key.value_offset)
    return None
