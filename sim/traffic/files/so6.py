"""Eurocontrol's .so6: a line for each segment of each flight, with positions in minutes of arc."""

import csv
import re
from collections import defaultdict
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from redair.sim.errors import InputError
from redair.sim.traffic.files.flights import FOOT, RecordedFlights, number

_FIELDS = 20
_DESTINATION, _TYPE, _TIME, _LEVEL, _CALLSIGN, _DATE, _PLACE, _ID = 2, 3, 4, 6, 9, 10, 12, 16


def _split(line: str) -> list[str]:
    separator = next((each for each in "\t;," if line.count(each) >= _FIELDS - 1), None)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))] if separator else line.split()


def read_so6(lines: list[str], found: RecordedFlights) -> None:
    segments: dict[tuple[str, str], list[tuple[int, list[str]]]] = defaultdict(list)
    for place, line in enumerate(lines, 1):
        cells = _split(line)
        if not line.strip(" \t,;") or (not segments and len(re.findall(r"[0-9]+", line)) < _FIELDS // 2):
            continue  # An empty line, or a title or header.
        if len(cells) < _FIELDS or any(cells[_FIELDS:]):
            raise InputError(f"line {place} has {len(cells)} fields; expected {_FIELDS}")
        segments[cells[_CALLSIGN].upper(), cells[_ID]].append((place, cells))
    for (callsign, _), rows in sorted(segments.items()):
        first = rows[0][1]
        try:
            points = np.array([_point(cells, end, place) for place, cells in rows for end in (0, 1)])
        except InputError as error:
            found.left_out[found.name(callsign)] = str(error)
            continue
        if first[_DESTINATION].upper() == found.area.airport:
            found.add_track(callsign, first[_TYPE], points)
        else:
            found.bound_here(found.name(callsign), first[_DESTINATION])


@lru_cache(1024)
def _midnight_s(date: str) -> float:
    return datetime.strptime(date, "%y%m%d").replace(tzinfo=UTC).timestamp()


def _point(cells: list[str], end: int, line: int) -> tuple[float, ...]:
    date, time = cells[_DATE + end].zfill(6), cells[_TIME + end].zfill(6)  # A spreadsheet drops leading zeros.
    try:
        time_s = _midnight_s(date) + 3600 * int(time[:2]) + 60 * int(time[2:4]) + int(time[4:6])
        if len(time) > 6:
            raise ValueError
    except ValueError:
        raise InputError(f"line {line}: the time is {date[:20]} {time[:20]}; expected YYMMDD HHMMSS") from None
    latitude = number(cells[_PLACE + 2 * end], "a position", line) / 60
    longitude = number(cells[_PLACE + 2 * end + 1], "a position", line) / 60
    return time_s, latitude, longitude, 100 * FOOT * number(cells[_LEVEL + end], "a flight level", line)
