"""Finds an integrator's first-day mistakes, by comparing what aircraft report with how their positions change."""

import math
from collections.abc import Sequence

import numpy as np

from redair.proto.ticks import Notices, Picture
from redair.sim.kernel import Bools, Floats, Ints, Records, inlined, kernel, wrap
from redair.sim.world import Kind

WINDOW_S, _WINDOWS = 5.0, 4
"""A cause is named once it has held for about this many windows, and is dropped as it stops holding."""
_TRACK = "Its track_deg disagrees with how its position changes"
_SPEED = "Its speed_mps disagrees with how its position changes"
_CAUSES = (
    ("track_mismatch", f"{_TRACK}. It looks like radians; expected degrees."),
    (
        "track_mismatch",
        f"{_TRACK}. It looks measured from east, or east and north are swapped; expected clockwise from north.",
    ),
    ("track_mismatch", f"{_TRACK}. It looks like radians measured from east; expected degrees clockwise from north."),
    ("track_mismatch", f"{_TRACK}. It looks anticlockwise; expected clockwise from north."),
    ("track_mismatch", f"{_TRACK}. Expected the direction of travel over the ground, clockwise from north."),
    ("swapped_position", "Its latitude and longitude look swapped: only then do its track and speed fit how it moves."),
    ("speed_mismatch", f"{_SPEED}. It looks like knots; expected metres a second."),
    ("speed_mismatch", f"{_SPEED}. It looks like feet a second or km/h; expected metres a second."),
    ("speed_mismatch", f"{_SPEED}. Positions look like feet; expected metres."),
    ("speed_mismatch", f"{_SPEED}. Positions look like kilometres, or time_s like milliseconds."),
    ("speed_mismatch", f"{_SPEED}. Its position hardly changes; are positions updated, and in degrees or metres?"),
    ("speed_mismatch", f"{_SPEED}. Expected metres a second over the ground, on the clock of time_s."),
    ("commands_ignored", "It does not turn towards its commanded track_deg. Is the simulator applying its commands?"),
)
_SWAPPED, _KNOTS, _IGNORED = 5, 6, 12
_SPEED_RATIOS = np.array([0.514, 0.29, 3.28, 0.001])
_EARTH_M = 6.371e6


class Plausibility:
    """Of one episode."""

    def __init__(self) -> None:
        self.due_s = -math.inf
        self.notices: Notices = {}
        self._picture: Picture | None = None
        self._numbers: Floats
        self._commanded: Floats
        self._counts: Floats
        self._known: Bools

    def look(self, picture: Picture, flown: Ints, orders: Records) -> None:
        """Call it once `due_s` has come. `flown` gives each order's place in the picture."""
        last, count = self._picture, len(picture.labels)
        commanded = np.zeros((count, 2))
        if last is None or last.labels != picture.labels:
            self._recast(last.labels if last else [], picture)
        elapsed_s, geodetic = picture.time_s - (last.time_s if last else 0), picture.frame == "geodetic"
        found = _judge(
            self._numbers,
            picture.numbers,
            elapsed_s,
            geodetic,
            self._known,
            self._commanded,
            self._counts,
            flown,
            orders,
            commanded,
        )
        if found or self.notices:
            self.notices = {}
            for index, cause in np.argwhere(self._counts < 0)[::-1].tolist():
                self.notices[_CAUSES[cause][0], str(picture.labels[index][0])] = _CAUSES[cause][1]
        self._picture, self._numbers, self._commanded, self._known = picture, picture.numbers, commanded, self._aircraft
        self.due_s = picture.time_s + WINDOW_S

    def _recast(self, before: Sequence[tuple[object, ...]], picture: Picture) -> None:
        places = {label[0]: index for index, label in enumerate(before)}
        sources = np.array([places.get(label[0], -1) for label in picture.labels], np.int64)
        self._aircraft = np.array([label[1] == Kind.AIRCRAFT for label in picture.labels], bool)
        self._known = self._aircraft & (sources >= 0)
        numbers, commanded, counts = (np.zeros((len(sources), columns)) for columns in (8, 2, len(_CAUSES)))
        if before:
            for now, then in (numbers, self._numbers), (commanded, self._commanded), (counts, self._counts):
                now[self._known] = then[sources[self._known]]
        self._numbers, self._commanded, self._counts = numbers, commanded, counts


@inlined
def _moved(x0: float, y0: float, x1: float, y1: float, geodetic: bool) -> tuple[float, float]:
    """Metres, and the bearing."""
    east, north = x1 - x0, y1 - y0
    if geodetic:
        east = _EARTH_M * wrap(math.radians(east)) * math.cos(math.radians((y0 + y1) / 2))
        north = _EARTH_M * math.radians(north)
    return math.hypot(east, north), math.atan2(east, north)


@inlined
def _fits(course: float, first: float, second: float, tolerance: float) -> bool:
    """Whether the course lies between two tracks."""
    half = wrap(second - first) / 2
    return abs(wrap(course - first - half)) < abs(half) + tolerance


@kernel
def _diagnose(before: Floats, now: Floats, elapsed_s: float, geodetic: bool) -> int:
    """A bit for each cause that fits, 0 if all agrees, or -1 where this window shows nothing."""
    moved_m, course = _moved(before[0], before[1], now[0], now[1], geodetic)
    expected_m, first, second = (before[4] + now[4]) / 2 * elapsed_s, math.radians(before[3]), math.radians(now[3])
    turned, tolerance = abs(wrap(second - first)), math.radians(15 + min(elapsed_s, 15.0))
    if max(moved_m, expected_m) < 300 or turned > (2 if elapsed_s <= 15 else 0.01) or (geodetic and abs(now[1]) > 85):
        return -1
    ratio = moved_m / (expected_m * (1 - turned**2 / 24) + 1e-9)
    track_fits, speed_fits = ratio < 0.1 or _fits(course, first, second, tolerance), 0.72 < ratio < 1.35
    if track_fits and speed_fits:
        return 0
    if geodetic and abs(now[0]) <= 90:
        swapped_m, swapped = _moved(before[1], before[0], now[1], now[0], True)
        near = 0.9 < swapped_m / (expected_m + 1e-9) < 1.1 and _fits(swapped, first, second, 0.1)
        if near and not (0.95 < ratio < 1.05 and _fits(math.pi / 2 - course, first, second, 0.03)):
            return 1 << _SWAPPED
    causes, small = 0, max(abs(before[3]), abs(now[3])) <= math.tau
    if not track_fits:
        causes |= (small and _fits(course, before[3], now[3], tolerance)) << 0
        causes |= _fits(math.pi / 2 - course, first, second, tolerance) << 1
        causes |= (small and _fits(math.pi / 2 - course, before[3], now[3], tolerance)) << 2
        causes |= _fits(-course, first, second, tolerance) << 3 | 1 << 4
    if not speed_fits:
        for index, usual in enumerate(_SPEED_RATIOS):
            causes |= (0.8 < ratio / usual < 1.2) << (_KNOTS + index)
        causes |= (ratio < 0.1) << (_KNOTS + 4) | 1 << (_KNOTS + 5)
    return causes


@kernel
def _judge(
    before: Floats,
    now: Floats,
    elapsed_s: float,
    geodetic: bool,
    known: np.ndarray,
    was_told: Floats,
    counts: Floats,
    flown: Ints,
    orders: Records,
    told: Floats,
) -> bool:
    """A count rises while its cause fits, and is negative while the cause is named. Also fills in `told`."""
    found = False
    for place in range(len(flown)):
        told[flown[place], 0], told[flown[place], 1] = orders[place].track_deg, orders[place].turn_rate_dps
    for index in range(len(now)):
        causes = _diagnose(before[index], now[index], elapsed_s, geodetic) if known[index] else -1
        if causes == 0:
            owed = wrap(math.radians(was_told[index, 0] - before[index, 3]))
            still = wrap(math.radians(told[index, 0] - now[index, 3]))
            paid = wrap(math.radians(now[index, 3] - before[index, 3])) * math.copysign(1.0, owed)
            urged = min(abs(owed), abs(still)) > 0.2 and owed * still > 0 and was_told[index, 1] > 0.5
            causes = (urged and paid < min(0.03, 0.001 * was_told[index, 1] * elapsed_s)) << _IGNORED
        for cause in range(counts.shape[1]):
            count = counts[index, cause]
            if causes >= 0:
                size = min(abs(count) + 1, _WINDOWS) if causes >> cause & 1 else max(abs(count) - 1, 0)
                counts[index, cause] = -size if count < 0 or size == _WINDOWS else size
            found = found or counts[index, cause] < 0
    return found
