"""Our own aircraft as Entity State PDUs, each sent again only when others' dead reckoning would be out."""

from collections.abc import Sequence

import numpy as np

from redair.bridges.dis import pdus
from redair.bridges.dis.earth import to_earth
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import GRAVITY_MPS2, Floats, Records
from redair.sim.world import Kind

HEARTBEAT_S, THRESHOLD_M, THRESHOLD_RAD = 5.0, 1.0, np.radians(3)
_STATIC, _FIXED_RATE = 1, 2
_FIGHTER, _AIRLINER = 1, 57
_FORCES = np.array([3, 1, 2])
"""By Side."""


class Publisher:
    def __init__(self, sender: pdus.Sender, ids: Sequence[str], frame: LocalFrame, airliners: bool) -> None:
        self._sender, self._frame = sender, frame
        self._sent = sent = np.zeros(len(ids), pdus.STATE)
        sent["id"] = [(sender.site, sender.application, number + 1) for number in range(len(ids))]
        sent["kind"], sent["domain"], sent["category"][:, 0] = (
            pdus.PLATFORM,
            pdus.AIR,
            _AIRLINER if airliners else _FIGHTER,
        )
        sent["character_set"], sent["marking"] = 1, [each.encode("ascii", "replace")[-11:] for each in ids]
        sent["appearance"], self._sent_s = pdus.GONE, np.zeros(len(ids))

    def due(self, entities: Records, turn_rates_radps: Floats, frozen: bool, now_s: float) -> list[bytes]:
        """An aircraft that has left the picture gets one last PDU, which says so."""
        sent, states = self._sent, self._sent.copy()
        latitudes, longitudes, norths = self._frame.to_geodetic(entities["east_m"], entities["north_m"])
        speeds, flying = entities["speed_mps"], entities["kind"] == Kind.AIRCRAFT
        banks = np.arctan(turn_rates_radps * speeds / GRAVITY_MPS2)
        states["location"], states["velocity"], states["orientation"] = to_earth(
            latitudes, longitudes, entities["up_m"], entities["track_rad"] - norths, speeds, banks
        )
        states["force"], states["algorithm"] = _FORCES[entities["side"]], _STATIC if frozen else _FIXED_RATE
        states["appearance"] = np.where(flying, pdus.FROZEN * frozen, pdus.GONE)
        elapsed_s = now_s - self._sent_s
        reckoned = sent["location"] + sent["velocity"] * (elapsed_s * (not frozen))[:, None]
        stale = (np.linalg.norm(states["location"] - reckoned, axis=1) > THRESHOLD_M) | (elapsed_s >= HEARTBEAT_S)
        stale |= (np.cos(states["orientation"] - sent["orientation"]) < np.cos(THRESHOLD_RAD)).any(axis=1)
        due = (flying & (stale | (states["force"] != sent["force"]))) | (states["appearance"] != sent["appearance"])
        sent[due], self._sent_s[due] = states[due], now_s
        return self._sender.states(states[due], now_s)
