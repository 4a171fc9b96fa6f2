"""An exercise's ticks, thinned to samples between which aircraft are taken to fly straight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from redair.proto.ticks import Picture
from redair.sim.geodesy import on_sphere
from redair.sim.kernel import Floats, Ints
from redair.sim.scenarios.contested import INTERCEPT_M, LEAK_M
from redair.sim.world import Kind

SAMPLE_S = 0.5


@dataclass(frozen=True)
class Step:
    """From one sample to the next, by the entities of the later one. One that has just appeared has not moved."""

    picture: Picture
    elapsed_s: float
    ids: Sequence[str]
    kinds: Ints
    sides: Ints
    """One that has just turned neutral, as the sim makes a raider that is sent home, still has its old side."""
    before: Floats
    points: Floats
    """Between which distance is in metres."""
    sources: Ints
    """Each one's place in the sample before, or -1."""

    def closest_m(self, first: Ints, second: Ints) -> Floats:
        """The closest approach of each pair. The indices broadcast."""
        start = self.before[first] - self.before[second]
        change = self.points[first] - self.points[second] - start
        share = np.clip(-(start * change).sum(axis=-1) / ((change**2).sum(axis=-1) + 1e-9), 0, 1)
        return np.asarray(np.linalg.norm(start + share[..., None] * change, axis=-1))

    def reach_m(self, others: Ints) -> Floats:
        """How near an opposing aircraft must come for an intercept or, to an asset, a leak."""
        radii_m = self.picture.numbers[others, 5]
        return np.where(self.kinds[others] == Kind.AIRCRAFT, INTERCEPT_M, np.where(radii_m > 0, radii_m, LEAK_M))


class Sampler:
    """Of one episode."""

    def __init__(self) -> None:
        self.due_s = -np.inf
        self._last: Step | None = None
        self._sides: Ints = np.zeros(0, int)

    def step(self, picture: Picture) -> Step:
        """Call it for each tick at or after `due_s`."""
        last, (first, second) = self._last, picture.numbers[:, :2].T
        points = on_sphere(second, first) if picture.frame == "geodetic" else picture.numbers[:, :2]
        if last and last.picture.labels == picture.labels:
            ids, kinds, sides, sources = last.ids, last.kinds, self._sides, np.arange(len(points))
        else:
            ids, places = (
                [str(label[0]) for label in picture.labels],
                {each: index for index, each in enumerate(last.ids if last else ())},
            )
            kinds, sides = np.array([label[1:3] for label in picture.labels], int).reshape(-1, 2).T
            sources = np.array([places.get(each, -1) for each in ids], int)
        before, sides_before, known = points.copy(), sides.copy(), sources >= 0
        if last and known.any():
            before[known], sides_before[known] = last.points[sources[known]], self._sides[sources[known]]
        elapsed_s = picture.time_s - last.picture.time_s if last else 0.0
        self._last = Step(
            picture, elapsed_s, ids, kinds, np.where(sides == 0, sides_before, sides), before, points, sources
        )
        self._sides, self.due_s = sides, picture.time_s + SAMPLE_S - 1e-6
        return self._last
