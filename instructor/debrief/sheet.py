"""CSV that is safe to open in a spreadsheet."""

import csv
import math
import re
from collections.abc import Iterable
from typing import TextIO

from redair.instructor.debrief.events import ACTIVITY, STATUS, TARGET
from redair.instructor.debrief.review import Sample, Timed
from redair.sim.commands import Status
from redair.sim.world import Kind, Side

_COLUMNS = (
    *("elapsed_s", "episode", "time_s", "id", "side", "team"),
    *("east_m", "north_m", "longitude_deg", "latitude_deg", "altitude_m", "track_deg", "speed_mps"),
    *("commanded_track_deg", "target", "activity", "status", "event", "text"),
)


def as_text(text: str) -> str:
    """An apostrophe stops a formula, at the start and wherever a spreadsheet might split the cell."""
    starts = text.lstrip()[:1] in tuple("=+-@\uff1d\uff0b\uff0d\uff20") or text[:1] in ("\t", "\r", "\n")
    return re.sub(r"(?<=[;\t\r\n])(?=[ \"]*[-=+@])", "'", "'" + text if starts else text)


class Sheet:
    """Numbers stay numbers, and text stays text."""

    def __init__(self, file: TextIO, columns: Iterable[str]) -> None:
        file.write("\ufeff")  # Without it, Excel does not read UTF-8.
        self._writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        self._writer.writerow(columns)

    def row(self, *cells: str | float) -> None:
        self._writer.writerow(
            [as_text(each) if isinstance(each, str) else each if math.isfinite(each) else "" for each in cells]
        )


class Tracks:
    """A row for each aircraft each second, and one for each event."""

    def __init__(self, file: TextIO) -> None:
        self._sheet, self._due_s = Sheet(file, _COLUMNS), 0.0

    def sample(self, sample: Sample) -> None:
        if sample.elapsed_s < self._due_s:
            return
        cast, picture, self._due_s = sample.cast, sample.step.picture, sample.elapsed_s + 0.999
        orders, geodetic = dict(zip(cast.flown, sample.orders.tolist(), strict=True)), picture.frame == "geodetic"
        for index, (label, numbers) in enumerate(zip(cast.labels, picture.numbers.tolist(), strict=True)):
            if label.kind == Kind.AIRCRAFT:
                place = [round(each, 7 if geodetic else 2) for each in numbers[:2]]
                told: list[str | float] = ["", "", "", ""]
                if order := orders.get(index):
                    target = cast.labels[int(order[TARGET])].id if order[TARGET] >= 0 else ""
                    activity = cast.settings.policies[label.team].activities[int(order[ACTIVITY])]
                    told = [round(order[0], 2), target, activity, Status(order[STATUS]).name.lower()]
                when, who = (
                    (round(sample.elapsed_s, 3), cast.episode, round(picture.time_s, 3)),
                    (label.id, Side(label.side).name.lower(), label.team),
                )
                where = ["", "", *place] if geodetic else [*place, "", ""]
                self._sheet.row(*when, *who, *where, *(round(each, 2) for each in numbers[2:5]), *told, "", "")

    def event(self, timed: Timed) -> None:
        first, second, *_ = *timed.event.ids, "", ""
        when = round(timed.elapsed_s, 3), timed.episode, round(timed.time_s, 3)
        self._sheet.row(*when, first, *[""] * 10, second, "", "", timed.event.kind, timed.event.words)
