"""Means and ratios of means, with 95% intervals."""

import math
from dataclasses import dataclass

from scipy.special import betaincinv, stdtrit

from redair.sim.kernel import Bools, Floats


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: tuple[float, float] | None
    """None from a single episode."""


def mean(values: Floats) -> Estimate:
    return _around(float(values.mean()), values)


def proportion(successes: Bools) -> Estimate:
    """With Clopper and Pearson's interval, which stays honest at 0 and 100%."""
    count, total = int(successes.sum()), len(successes)
    low = float(betaincinv(count, total - count + 1, 0.025)) if count else 0.0
    high = float(betaincinv(count + 1, total - count, 0.975)) if count < total else 1.0
    return Estimate(count / total, (low, high))


def ratio(numerators: Floats, denominators: Floats) -> Estimate | None:
    """Of the means of paired samples, by the delta method. None where the denominator is 0."""
    below = float(denominators.mean())
    if abs(below) < 1e-9:
        return None
    value = float(numerators.mean()) / below
    return _around(value, (numerators - value * denominators) / below)


def _around(centre: float, values: Floats) -> Estimate:
    if len(values) < 2:
        return Estimate(centre, None)
    half = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1)) / math.sqrt(len(values))
    return Estimate(centre, (centre - half, centre + half))
