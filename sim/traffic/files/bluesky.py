"""BlueSky's .scn: timed commands. Each flight is taken to fly direct to the area from where it is created."""

import math
import re
from dataclasses import dataclass

import numpy as np

from redair.sim.errors import InputError
from redair.sim.traffic.airliner import KNOT, NM
from redair.sim.traffic.files.flights import FOOT, NEAREST_ENTRY_M, Flight, RecordedFlights, number

_COMMAND = re.compile(r"\s*(\d+):(\d+):(\d+(?:[.,]\d*)?)\s*>([^#]*)")
_ORDERS = ("DEST", "ALT", "SPD")
_SOUND_MPS, _SLOWEST_MPS = 340.294, 50.0


@dataclass
class _Created:
    line: int
    time_s: float
    callsign: str
    words: list[str]
    """Type, position, heading, altitude and speed."""
    orders: dict[str, str]


def read_scn(lines: list[str], found: RecordedFlights) -> None:
    commands = []
    for line, text in enumerate(lines, 1):
        if match := _COMMAND.match(text):
            time_s = 3600 * int(match[1]) + 60 * int(match[2]) + number(match[3], "the time", line)
            for command in match[4].upper().split(";"):
                words = re.split(r"\s*,\s*|\s+", command.strip())
                commands.append((time_s, words[0] not in ("CRE", "CREATE"), line, words))
    created, latest = [], {}
    places = {words[1]: words[2:4] for *_, words in commands if words[0] == "DEFWPT" and len(words) > 3}
    for time_s, is_order, line, words in sorted(commands):
        if len(words) < 3:
            continue
        if not is_order:
            position = places.get(words[3], words[3:4]) if len(words) > 3 else []
            created.append(_Created(line, time_s, words[1], [words[2], *position, *words[4:]], {}))
            latest[words[1]] = created[-1]
            continue
        order, callsign = words[:2] if words[0] in _ORDERS else words[1::-1]
        if order in _ORDERS and callsign in latest:
            latest[callsign].orders.setdefault(order, words[2])
    for each in sorted(created, key=lambda each: (each.time_s, each.callsign)):
        name = found.name(each.callsign)
        if "DEST" not in each.orders:
            found.left_out[name] = "it has no DEST"
        elif found.bound_here(name, each.orders["DEST"]):
            try:
                found.flights.append(_enter(name, each, found))
            except InputError as error:
                found.left_out[name] = str(error)


def _enter(name: str, created: _Created, found: RecordedFlights) -> Flight:
    line, (icao_type, *words) = created.line, created.words
    if len(words) < 2 or not all(re.fullmatch(r"[NSEW]?[-+0-9.'\"°]+[NSEW]?", word) for word in words[:2]):
        raise InputError(f"line {line}: its position is not a latitude and longitude, or a fix from DEFWPT")
    latitude, longitude = _degrees(words[0], line), _degrees(words[1], line)
    if abs(latitude) > 90:
        raise InputError(f"line {line}: its latitude is {latitude:g}; expected -90 to 90")
    height, speed = [*words, "", "", ""][3:5]
    if _true_speed_mps(speed or "0", 0, line) < _SLOWEST_MPS:  # It starts on a runway.
        height, speed = created.orders.get("ALT", height), created.orders.get("SPD", speed)
    height_m = FOOT * number(height.removeprefix("FL") or "0", "its altitude", line) * (100 if "FL" in height else 1)
    if not (speed_mps := _true_speed_mps(speed or "0", height_m, line)) >= _SLOWEST_MPS:
        raise InputError("it is never given a flying speed")
    east, north, _ = found.area.frame.to_local(np.array(latitude), np.array(longitude))
    start_m = complex(north, east)
    if abs(start_m) < NEAREST_ENTRY_M:
        raise InputError(f"it starts within {NEAREST_ENTRY_M / NM:g} NM of the fix")
    outside_m = max(abs(start_m) - found.area.radius_m, 0)
    place_m, due_s = start_m * (1 - outside_m / abs(start_m)), created.time_s + outside_m / speed_mps
    return Flight(name, found.wake(name, icao_type), due_s, place_m, float(np.angle(-start_m)), speed_mps)


def _degrees(text: str, line: int) -> float:
    """Decimal, or as N52'35'06.44"."""
    parts = [number(part, "its position", line) for part in re.findall(r"[0-9.]+", text)]
    return sum(part / 60**place for place, part in enumerate(parts)) * (-1 if re.search("[-SW]", text) else 1)


def _true_speed_mps(text: str, height_m: float, line: int) -> float:
    """From calibrated knots or a Mach number, in the standard atmosphere."""
    value, height_m = number(text.removeprefix("M"), "its speed", line), min(max(height_m, 0), 20e3)
    temperature = max(1 - 2.25577e-5 * height_m, 0.751865)  # Both as fractions of those at sea level.
    pressure = temperature**5.25588 * math.exp(-max(height_m - 11e3, 0) / 6341.62)
    if not 0 <= value <= 2000:
        raise InputError(f"line {line}: its speed is {text[:20]}; expected knots or a Mach number")
    if not (text.startswith("M") or 0.1 < value < 1):
        impact = (1 + 0.2 * (value * KNOT / _SOUND_MPS) ** 2) ** 3.5 - 1
        value = math.sqrt(5 * ((impact / pressure + 1) ** (2 / 7) - 1))
    return value * _SOUND_MPS * math.sqrt(temperature)
