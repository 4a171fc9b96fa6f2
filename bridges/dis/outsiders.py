"""The entities that other players publish."""

import numpy as np

from redair.bridges.dis import pdus
from redair.bridges.dis.earth import dead_reckon, from_earth
from redair.proto import limits
from redair.proto import redair_pb2 as pb

TIME_OUT_S = 12.0
_MOST = limits.ENTITIES // 2
_ID, _KIND, _APPEARANCE = slice(12, 18), 20, slice(84, 88)
_OVERTAKEN_S = 2.0
"""A PDU up to this much older than the last was overtaken on the way. An older one means a reset clock."""
_SIDES = (pb.SIDE_UNSPECIFIED, pb.SIDE_BLUE, pb.SIDE_RED)
"""By force id, whose friendly, opposing and neutral repeat in threes."""


class Outsiders:
    """Air platforms are aircraft, and other platforms are assets. The rest, and the destroyed, are left out."""

    def __init__(self) -> None:
        self._heard: dict[bytes, tuple[float, pdus.State]] = {}

    def __len__(self) -> int:
        return len(self._heard)

    def hear(self, state: pdus.State, now_s: float) -> bool:
        """False if there is no room for another entity."""
        key, appearance = state.data[_ID], int.from_bytes(state.data[_APPEARANCE])
        last = self._heard.get(key)
        if (
            appearance & pdus.GONE
            or appearance & pdus.DESTROYED == pdus.DESTROYED
            or state.data[_KIND] != pdus.PLATFORM
        ):
            self._heard.pop(key, None)
        elif last is None and len(self._heard) >= _MOST:
            return False
        elif last is None or not 0 < (last[1].stamp_s - state.stamp_s) % pdus.HOUR_S < _OVERTAKEN_S:
            self._heard[key] = now_s, state
        return True

    def write(self, tick: pb.Tick, now_s: float) -> None:
        """An entity's id is `site:application:entity`, then its marking."""
        self._heard = {key: each for key, each in self._heard.items() if now_s - each[0] <= TIME_OUT_S}
        if not self._heard:
            return
        heard_s, heard = zip(*self._heard.values(), strict=True)
        states = np.frombuffer(b"".join(each.data for each in heard), pdus.STATE)
        motion = from_earth(*dead_reckon(states, now_s - np.array(heard_s))).tolist()
        labels = zip(*(states[field].tolist() for field in ("id", "marking", "force", "domain")), strict=True)
        for ((site, application, number), marking, force, domain), numbers in zip(labels, motion, strict=True):
            entity = tick.entities.add()
            name = marking.partition(b"\0")[0].decode("ascii", "replace")
            entity.id, entity.side = f"{site}:{application}:{number} {name}".strip(), _SIDES[force % 3]
            entity.kind, position = pb.KIND_AIRCRAFT if domain == pdus.AIR else pb.KIND_ASSET, entity.geodetic
            position.latitude_deg, position.longitude_deg, position.altitude_m, entity.track_deg, entity.speed_mps = (
                numbers
            )
