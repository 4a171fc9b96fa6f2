"""OpenSky state vectors: a table with a header, a row for each aircraft each second, in SI units."""

import csv
import math
import re
from collections import defaultdict
from datetime import UTC, datetime

import numpy as np

from redair.sim.errors import InputError
from redair.sim.traffic.files.flights import RecordedFlights, number

_NEEDED = ("time", "icao24", "lat", "lon")
_ALIASES = {"latitude": "lat", "longitude": "lon", "timeposition": "lastposupdate"}
"""The names that OpenSky's REST interface uses."""
_MISSING = ("", "na", "n/a", "nan", "null", "none", "-")
_YEAR_5000_S = 1e11
"""A larger time is in milliseconds or finer, as data-frame libraries write them."""


def _column(cell: str) -> str:
    name = re.sub("[^a-z0-9]", "", cell.lower())
    return _ALIASES.get(name, name)


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    for place, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            columns = [_column(cell) for cell in line.split(separator)]
            if set(_NEEDED) <= set(columns):
                return place, separator, columns
    raise InputError(f"no header with the columns {', '.join(_NEEDED)}; expected OpenSky state vectors")


def _value(row: dict[str, str], column: str, line: int) -> float:
    text = row.get(column, "")
    if text.lower() in _MISSING:
        return math.nan
    if column not in ("time", "lastposupdate"):
        return number(text, column, line)
    if ":" not in text and "e" not in text.lower():
        count = number(text, column, line)
        return next((count / scale for scale in (1, 1e3, 1e6, 1e9) if count / scale < _YEAR_5000_S), math.nan)
    try:
        instant = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"line {line}: {column} is {text[:40]!r}; expected Unix seconds in full, or ISO 8601"
        ) from None
    return instant.replace(tzinfo=instant.tzinfo or UTC).timestamp()


def read_state_vectors(lines: list[str], found: RecordedFlights) -> None:
    start, separator, columns = _header(lines)
    by_aircraft = defaultdict(list)
    types: dict[str, str] = {}
    faults: dict[str, str] = {}
    for line, cells in enumerate(csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True), start + 2):
        row = {column: cell.strip() for column, cell in zip(columns, cells, strict=False)}
        address = row.get("icao24", "").upper()
        if address.lower() in (*_MISSING, "icao24"):
            continue
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise InputError(f"line {line} has {len(cells)} fields; the header has {len(columns)}")
        try:
            time_s, fixed_s, latitude, longitude, height_m = (
                _value(row, column, line) for column in ("time", "lastposupdate", "lat", "lon", "baroaltitude")
            )
        except InputError as error:
            faults[address] = faults.get(address, str(error))
            continue
        height_m = 0.0 if row.get("onground", "").lower() in ("true", "1", "yes") else height_m
        callsign = "" if row.get("callsign", "").lower() in _MISSING else row["callsign"].upper()
        # A position is repeated until the next comes, so its own time counts where there is one.
        point = time_s if math.isnan(fixed_s) else fixed_s, latitude, longitude, height_m
        by_aircraft[address].append((point, callsign))
        types[address] = row.get("typecode") or types.get(address, "")
    for address in sorted(by_aircraft.keys() | faults.keys()):
        rows = sorted(row for row in by_aircraft[address] if math.isfinite(row[0][0]))
        callsign = next((each for _, each in rows if each), address)
        if address in faults:
            found.left_out[found.name(callsign)] = faults[address]
            continue
        flights = defaultdict(list)
        for point, given in rows:
            callsign = given or callsign
            flights[callsign].append(point)
        for callsign, points in flights.items():
            found.add_track(callsign, types[address], np.array(points))
