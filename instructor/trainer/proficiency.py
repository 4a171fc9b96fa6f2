"""A trainee's proficiency: the difficulty at which they would hold the defence 7 times in 10.

It is a Bayesian filter on a grid. An episode is graded by its leaks and its margin, which tells more than
success alone, and the grade follows an ordered logit in proficiency less difficulty (Samejima, 1969).
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from redair.instructor.trainer.evidence import Evidence
from redair.sim.kernel import Floats

_LEVELS = np.linspace(-0.6, 1.6, 111)
_SLOPE, _USUAL = 4.6, 0.7
_MARGINS_M = (8e3, 16e3, 23e3)
_THRESHOLDS = np.array([-1.4, 0.0, 1.0, 2.1, 3.7])
"""In logits over success: no more than one leak, none, and then each of the margins.

They and the slope are fitted to simulated trainees, on episodes that no study uses.
"""
_GAINS, _GAIN_ODDS, _WANDER = np.array([0.0, 0.012, 0.025]), np.array([0.6, 0.25, 0.15]), 0.015
"""Some trainees improve by so much an episode, and everyone's form wanders."""


def grade(evidence: Evidence) -> int:
    return max(2 - evidence.leaks, 0) + (not evidence.leaks) * sum(evidence.margin_m > each for each in _MARGINS_M)


def _success_logits(difficulty: Floats | float) -> Floats:
    return np.asarray(_SLOPE * (_LEVELS - difficulty) + logit(_USUAL))


@dataclass(frozen=True)
class Proficiency:
    belief: Floats
    """Over _LEVELS, for the next episode."""
    episodes: int
    successes: int

    @classmethod
    def of(cls, history: Iterable[Evidence]) -> "Proficiency":
        belief, episodes, successes = _GAIN_ODDS[:, None] * np.exp(-0.5 * ((_LEVELS - 0.5) / 0.38) ** 2), 0, 0
        moves = np.exp(-0.5 * ((_LEVELS - _LEVELS[:, None] - _GAINS[:, None, None]) / _WANDER) ** 2)
        moves /= moves.sum(axis=2, keepdims=True)
        for evidence in history:
            at_least = expit(
                _success_logits(evidence.difficulty) - np.r_[-np.inf, _THRESHOLDS, np.inf][grade(evidence) :][:2, None]
            )
            belief = np.einsum("gl,glm->gm", belief * (at_least[0] - at_least[1] + 1e-3), moves)
            belief = 0.98 * belief + 0.02 * _GAIN_ODDS[:, None] * belief.sum(axis=0)  # Learning starts and stops.
            belief, episodes, successes = belief / belief.sum(), episodes + 1, successes + (not evidence.leaks)
        return cls(belief.sum(axis=0) / belief.sum(), episodes, successes)

    @property
    def level(self) -> float:
        return float(self.belief @ _LEVELS)

    @property
    def spread(self) -> float:
        """The standard deviation."""
        return float(np.sqrt(self.belief @ (_LEVELS - self.level) ** 2))

    def chance(self, difficulty: float) -> float:
        return float(self.belief @ expit(_success_logits(difficulty)))

    def difficulty_for(self, target: float) -> float:
        return round(float(np.clip(self.level + (logit(_USUAL) - logit(target)) / _SLOPE, 0, 1)), 2)
