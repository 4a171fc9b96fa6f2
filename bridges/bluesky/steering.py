"""Commands, which are over the ground and in SI units, as settings of BlueSky's autopilot."""

import math

import bluesky as bs
import numpy as np
from bluesky.tools.aero import g0, vtas2cas

from redair.sim.kernel import Floats, Ints

_BANK_RAD = math.radians(1), math.radians(25)


def steer(indices: Ints, track_deg: Floats, turn_rate_dps: Floats, speed_mps: Floats) -> None:
    """Call it every second or so: the airspeed that gives a ground speed changes as the aircraft turns in wind."""
    traffic = bs.traf
    for guidance in (traffic.swlnav, traffic.swvnavspd):
        guidance[indices] = False
    traffic.ap.trk[indices], traffic.ap.turnphi[indices] = track_deg % 360, 0
    bank = np.arctan(np.radians(turn_rate_dps) * traffic.gs[indices] / g0)
    traffic.ap.bankdef[indices] = np.clip(bank, *_BANK_RAD)
    wind = traffic.windnorth[indices] + 1j * traffic.windeast[indices]
    airspeed = np.abs(speed_mps * np.exp(1j * np.radians(traffic.trk[indices])) - wind)
    traffic.selspd[indices] = vtas2cas(airspeed, traffic.alt[indices])  # It holds calibrated airspeed.
