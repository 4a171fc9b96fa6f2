"""OpenSky state vectors: a table with a header, a row for each aircraft each second, in SI units."""

import csv
import math
import re
from collections import defaultdict
from datetime import UTC, datetime
from functools import lru_cache
from operator import itemgetter

import numpy as np

from redair.sim.errors import InputError
from redair.sim.traffic.files.flights import RecordedFlights, number

_NEEDED = ("time", "icao24", "lat", "lon")
_WORDS = ("icao24", "callsign", "onground", "typecode")
_NUMBERS = ("time", "lastposupdate", "lat", "lon", "baroaltitude")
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


def _value(text: str, column: str, line: int) -> float:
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


def _numbers(texts: tuple[str, ...], line: int) -> list[float]:
    try:  # Most rows are plain numbers, with times in seconds.
        values = [float(text) if text else math.nan for text in texts]
        if not (values[0] >= _YEAR_5000_S or values[1] >= _YEAR_5000_S or "e" in (texts[0] + texts[1]).lower()):
            return values
    except ValueError:
        pass
    return [_value(text.strip(), column, line) for text, column in zip(texts, _NUMBERS, strict=True)]


@lru_cache(65536)
def _words(texts: tuple[str, ...]) -> tuple[str, str, bool, str]:
    address, callsign, landed, icao_type = (each.strip() for each in texts)
    return (
        "" if address.lower() in (*_MISSING, "icao24") else address.upper(),
        "" if callsign.lower() in _MISSING else callsign.upper(),
        landed.lower() in ("true", "1", "yes"),
        icao_type,
    )


def read_state_vectors(lines: list[str], found: RecordedFlights) -> None:
    start, separator, columns = _header(lines)
    by_aircraft = defaultdict(list)
    types: dict[str, str] = {}
    faults: dict[str, str] = {}
    places = {column: place for place, column in enumerate(columns)}
    words, numbers = (itemgetter(*(places.get(each, -1) for each in some)) for some in (_WORDS, _NUMBERS))
    for line, cells in enumerate(csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True), start + 2):
        cells += [""] * max(len(columns) - len(cells), 0) + [""]  # The last stands for any column that the file lacks.
        address, callsign, landed, icao_type = _words(words(cells))
        if not address:
            continue
        if len(cells) > len(columns) + 1 and "".join(cells[len(columns) :]).strip():
            raise InputError(f"line {line} has {len(cells) - 1} fields; the header has {len(columns)}")
        try:
            time_s, fixed_s, latitude, longitude, height_m = _numbers(numbers(cells), line)
        except InputError as error:
            faults[address] = faults.get(address, str(error))
            continue
        height_m = 0.0 if landed else height_m
        # A position is repeated until the next comes, so its own time counts where there is one.
        point = time_s if math.isnan(fixed_s) else fixed_s, latitude, longitude, height_m
        by_aircraft[address].append((point, callsign))
        types[address] = icao_type or types.get(address, "")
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
