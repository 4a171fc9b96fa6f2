"""What a controller answers with, one record an aircraft."""

from enum import IntEnum

import numpy as np


class Status(IntEnum):
    """Numbered as on the wire. An empty slot has NONE."""

    NONE = 0
    ACTIVE = 1
    ARRIVED = 2
    IDLE = 3
    OVERRIDDEN = 4
    FAILED = 5


COMMAND = np.dtype(
    [
        ("track_rad", "f8"),  # Turn the short way to this track, then hold it.
        ("turn_rate_radps", "f8"),  # No faster than this.
        ("speed_mps", "f8"),  # NaN: keep the present speed.
        ("target", "i8"),  # A uid, or 0.
        ("status", "i2"),
        ("activity", "i2"),  # An index into Profile.activities.
        ("notices", "i2"),  # Bit i stands for Profile.notices[i].
        ("to_go_s", "i2"),  # Until it expects to land, or 0.
    ],
    align=True,
)
