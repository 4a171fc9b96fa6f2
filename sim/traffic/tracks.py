"""Cleaning a recorded track."""

import numpy as np

from redair.sim.kernel import Bools, Floats, kernel

_FASTEST_MPS, _SLACK_M = 400.0, 1000.0
_STEEPEST_MPS, _HEIGHT_SLACK_M = 50.0, 100.0
_LOOK_BACK = 64


def without_spikes(points: Floats) -> Floats:
    """(n, 4) of time, east, north and up, in order of time, with no time twice. Bad heights are interpolated."""
    points = points.take(np.lexsort(points.T[::-1]), axis=0)
    points = points.compress(np.append(True, (points[1:] != points[:-1]).any(axis=1))[: len(points)], axis=0)
    points = points[_plausible(points[:, 0], points[:, 1:3], _FASTEST_MPS, _SLACK_M)]
    points = points[np.unique(points[:, 0], return_index=True)[1]]
    known = points[np.isfinite(points[:, 3])]
    known = known[_plausible(known[:, 0], known[:, 3:], _STEEPEST_MPS, _HEIGHT_SLACK_M)]
    if len(known):
        points[:, 3] = np.interp(points[:, 0], known[:, 0], known[:, 3])
    return points


@kernel
def _plausible(times_s: Floats, places_m: Floats, fastest_mps: float, slack_m: float) -> Bools:
    """The longest chain of points of which each can be flown to from the one before. Of equals, the gentlest."""
    lengths, before, longest = np.ones(len(times_s)), np.full(len(times_s), -1), -1
    for point in range(len(times_s)):
        for back in range(min(point, _LOOK_BACK) + (point > 0)):
            other = point - back if back else longest
            if lengths[other] + 1 > lengths[point]:
                squared = 0.0
                for axis in range(places_m.shape[1]):
                    squared += (places_m[point, axis] - places_m[other, axis]) ** 2
                strain = np.sqrt(squared) / (slack_m + fastest_mps * (times_s[point] - times_s[other]))
                if strain <= 1 and lengths[other] + 1 - 0.01 * strain > lengths[point]:
                    lengths[point], before[point] = lengths[other] + 1 - 0.01 * strain, other
        longest = point if lengths[point] >= lengths[longest] else longest
    kept = np.zeros(len(times_s), np.bool_)
    while longest >= 0:
        kept[longest], longest = True, before[longest]
    return kept
