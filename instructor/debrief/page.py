"""The debrief as one HTML file, which needs nothing else."""

import base64
import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from redair.agents.world_model import WorldModel
from redair.instructor.debrief.events import ACTIVITY, STATUS, TARGET
from redair.instructor.debrief.review import Review, Sample, Timed
from redair.proto import redair_pb2 as pb
from redair.proto.ticks import read_point
from redair.server.forecasts import forecast
from redair.server.recording.reader import Cast, Recording
from redair.sim.world import Kind, Side

_WEB = Path(__file__).parent.parent / "web"
_MOST_ROWS, _FORECAST_S = 400_000, 5.0
"""Past so many positions, every other frame is dropped."""


class Page:
    def __init__(self) -> None:
        self._frames: list[tuple[float, int, str]] = []
        """Each one's time, its rows and its JSON."""
        self._casts: dict[str, int] = {}
        self._cast: Cast | None = None
        self._rows, self._period_s, self._forecast_s = 0, 1.0, 0.0
        self._model, self._outlooks = WorldModel(), list[Any]()

    def _describe(self, cast: Cast) -> int:
        policies, frame = cast.settings.policies, cast.picture.frame
        entities = [
            [
                label.id,
                Kind(label.kind).name.lower(),
                Side(label.side).name.lower(),
                radius_m,
                label.team * (label.team in policies),
            ]
            for label, radius_m in zip(cast.labels, cast.picture.numbers[:, 5].tolist(), strict=True)
        ]
        teams = {
            name: {"activities": list(each.activities), "ring": each.separation_m / 2}
            for name, each in policies.items()
        }
        area = [read_point("the area", each, None) for each in cast.settings.rules.area.corners]
        about = {
            "entities": entities,
            "teams": teams,
            "area": area,
            "geodetic": frame == "geodetic",
            "episode": cast.episode,
        }
        return self._casts.setdefault(json.dumps(about), len(self._casts))

    def sample(self, sample: Sample) -> None:
        cast, picture = sample.cast, sample.step.picture
        if self._frames and sample.elapsed_s < self._frames[-1][0] + self._period_s - 0.01:
            return
        if cast is not self._cast:
            self._cast, self._number, self._forecast_s = cast, self._describe(cast), 0.0
        if sample.elapsed_s >= self._forecast_s:
            self._forecast_s = sample.elapsed_s + _FORECAST_S
            self._outlooks = [_outlook(each) for each in forecast(self._model, picture).outlooks]
        rows = np.full((len(cast.labels), 6), -1)
        rows[:, :2], rows[:, 2] = (
            np.rint(picture.numbers[:, :2] * (1e5 if picture.frame == "geodetic" else 1)),
            np.rint(picture.numbers[:, 3] % 360),
        )
        rows[cast.flown, 3:] = sample.orders[:, [TARGET, ACTIVITY, STATUS]]
        frame = [round(sample.elapsed_s, 2), picture.time_s, self._number, rows.ravel().tolist(), self._outlooks]
        self._frames.append((sample.elapsed_s, len(rows), json.dumps(frame, separators=(",", ":"))))
        self._rows += len(rows)
        if self._rows > _MOST_ROWS:
            self._frames, self._period_s = (
                self._frames[::2],
                2 * max(self._period_s, sample.elapsed_s / len(self._frames)),
            )
            self._rows = sum(each[1] for each in self._frames)

    def event(self, timed: Timed) -> None:
        """The review keeps them."""

    def html(self, recording: Recording, found: Review) -> str:
        about = {
            "exercise": recording.exercise,
            "started": recording.started,
            "whole": recording.whole,
            "episodes": found.episodes,
            "events": [
                [each.elapsed_s, each.time_s, each.event.kind, each.event.words, each.event.ids]
                for each in found.events
            ],
            "measures": [[name, asdict(own)] for name, own in found.measures.items()],
        }
        casts, frames = ",".join(self._casts), ",".join(each[2] for each in self._frames)
        data = f'{{"about":{json.dumps(about)},"casts":[{casts}],"frames":[{frames}]}}'
        script = "\n".join((_WEB / name).read_text(encoding="utf-8") for name in ("map.js", "debrief.js"))
        return Template((_WEB / "debrief.html").read_text(encoding="utf-8")).substitute(
            style=(_WEB / "style.css").read_text(encoding="utf-8"),
            data=data.replace("<", "\\u003c"),
            script=script,
            digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )


def _outlook(outlook: pb.Outlook) -> list[Any]:
    likeliest = (
        (aim.entity_id, *max(aim.chances.items(), key=lambda each: each[1]))
        for aim in outlook.aims
        if len(aim.chances) > 1
    )
    aims = [[entity_id, asset, round(chance, 2)] for entity_id, asset, chance in likeliest]
    return [Side(outlook.side).name.lower(), round(outlook.holds, 2), outlook.horizon_s, aims]
