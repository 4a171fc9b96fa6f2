"""RECAT-EU wake categories, and the time that they ask for between landings."""

from typing import Any

import numpy as np

from redair.sim.kernel import inlined
from redair.sim.traffic.airliner import KNOT, NM

CATEGORIES = "ABCDEF"
"""Numbered from 1, as on the wire. 0 is unspecified, and is taken as D."""
APPROACH_MPS = 160 * KNOT
_SPACING_NM = np.array(
    [
        [3, 4, 5, 5, 6, 8],
        [3, 3, 4, 4, 5, 7],
        [3, 2.5, 3, 3, 4, 6],
        [3, 3, 3, 3, 3, 5],
        [3, 3, 3, 3, 3, 4],
        [3, 3, 3, 3, 3, 3],
    ]
)
"""By leader, then follower: table 5-1 of Vonk's thesis, with 3 NM in its blank cells."""
_BY_NUMBER = [3, 0, 1, 2, 3, 4, 5]
GAPS_S = _SPACING_NM[np.ix_(_BY_NUMBER, _BY_NUMBER)] * NM / APPROACH_MPS

_TYPES = (
    "A124 A225 A388",
    "A332 A333 A338 A339 A342 A343 A345 A346 A359 A35K AN22 B741 B742 B743 B744 B748 B772 B773 B77L B77W B788 B789 "
    "B78X IL96",
    "A306 A30B A310 A400 B703 B752 B753 B762 B763 B764 C135 C17 DC10 DC85 DC87 IL62 IL76 K35R L101 MD11",
    "A19N A20N A21N A318 A319 A320 A321 AN12 B37M B38M B39M B722 B736 B737 B738 B739 BCS1 BCS3 C130 C160 C30J MD81 "
    "MD82 MD83 MD87 MD88 MD90 T204",
    "AT43 AT45 AT72 AT75 AT76 B461 B462 B463 B712 B732 B733 B734 B735 CL30 CL60 CRJ1 CRJ2 CRJ7 CRJ9 CRJX DH8A DH8C "
    "DH8D E135 E145 E170 E175 E190 E195 E290 E295 E75L E75S F100 F2TH F50 F70 F900 FA7X GL5T GLEX GLF4 GLF5 GLF6 "
    "RJ1H RJ85 SB20 SU95",
    "A139 EC35 BE20 BE40 B190 B350 C152 C172 C182 C208 C25A C25B C25C C510 C525 C550 C560 C56X C650 C680 "
    "D228 D328 DA40 DA42 E120 E50P E55P FA10 FA20 H25B JS32 JS41 LJ35 LJ45 LJ60 P180 P28A P28R PC12 SF34 SR22 TBM9",
)
_CATEGORY_OF = {code: number for number, codes in enumerate(_TYPES, 1) for code in codes.split()}


def category_of(icao_type: str) -> int:
    """0 for a type that is not listed."""
    return _CATEGORY_OF.get(icao_type.strip().upper(), 0)


@inlined
def gap_s(leader: Any, follower: Any) -> float:
    """By the numbers of their categories."""
    return float(GAPS_S[leader, follower])
