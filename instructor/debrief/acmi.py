"""Tacview's ACMI 2.2 text format."""

import re
from datetime import datetime
from typing import Any, TextIO

import numpy as np

from redair.instructor.debrief.review import Sample, Timed
from redair.server.recording.reader import Recording
from redair.sim.geodesy import LocalFrame
from redair.sim.world import Kind

_TYPES = {
    Kind.AIRCRAFT: "Air+FixedWing",
    Kind.ASSET: "Ground+Static+Building",
    Kind.THREAT: "Ground+AntiAircraft",
    Kind.BASE: "Ground+Static+Aerodrome",
    Kind.FIX: "Navaid+Static+Waypoint",
}
_SIDES = ("Coalition=Neutrals,Color=Violet", "Coalition=Allies,Color=Blue", "Coalition=Enemies,Color=Red")


def _text(text: str) -> str:
    """The format can escape a comma, but neither a backslash nor a bar, so those become look-alikes."""
    text = re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", text)
    return text.replace("\\", "\u29f5").replace("|", "\u00a6").replace(",", "\\,")


class Acmi:
    """Local positions are placed round latitude and longitude 0."""

    def __init__(self, file: TextIO, recording: Recording) -> None:
        self._file, self._numbers, self._shown = file, dict[str, str](), dict[str, tuple[Any, Any]]()
        self._frame_s = -1.0
        started = datetime.fromisoformat(recording.started)
        file.write(f"FileType=text/acmi/tacview\nFileVersion=2.2\n0,ReferenceTime={started:%Y-%m-%dT%H:%M:%SZ}\n")
        file.write(f"0,DataSource=redair\n0,Title={_text(recording.exercise)}\n")

    def _at(self, elapsed_s: float) -> None:
        if round(elapsed_s, 2) != self._frame_s:
            self._frame_s = round(elapsed_s, 2)
            self._file.write(f"#{self._frame_s:.2f}\n")

    def sample(self, sample: Sample) -> None:
        self._at(sample.elapsed_s)
        picture, lines, shown = sample.step.picture, [], {}
        longitudes, latitudes, heights, tracks, _, radii = picture.numbers[:, :6].T
        if picture.frame != "geodetic":
            latitudes, longitudes, norths = LocalFrame(0.0, 0.0).to_geodetic(longitudes, latitudes)
            tracks = tracks - np.degrees(norths)
        rows = np.stack([(longitudes + 180) % 360 - 180, latitudes, heights, tracks % 360, radii], axis=1).tolist()
        for label, (longitude, latitude, height, track, radius) in zip(sample.cast.labels, rows, strict=True):
            number, was = (
                self._numbers.setdefault(label.id, f"{len(self._numbers) + 1:x}"),
                self._shown.pop(label.id, (None, None)),
            )
            place, about = (
                f"{longitude:.7f}|{latitude:.7f}|{height:.1f}|||{track:.1f}",
                (label.kind, label.side, label.team, radius),
            )
            shown[label.id] = place, about
            if was[1] != about:
                reach = f",EngagementRange={radius:.0f}" if label.kind == Kind.THREAT else ""
                names = f"CallSign={_text(label.id)},Group={_text(label.team)}"
                lines.append(
                    f"{number},T={place},Type={_TYPES[Kind(label.kind)]},{_SIDES[label.side]},{names}{reach}\n"
                )
            elif was[0] != place:
                lines.append(f"{number},T={place}\n")
        lines += [f"0,Event=LeftArea|{self._numbers[each]}|\n-{self._numbers[each]}\n" for each in self._shown]
        self._shown = shown
        self._file.writelines(lines)

    def event(self, timed: Timed) -> None:
        self._at(timed.elapsed_s)
        event = timed.event
        kind = "Message" if event.kind in ("notice", "threat", "intercept", "landing") else "Bookmark"
        objects = "".join(f"{self._numbers[each]}|" for each in event.ids if each in self._shown)
        self._file.write(f"0,Event={kind}|{objects}{_text(event.words)}\n")
