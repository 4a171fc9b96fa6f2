import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redair.sim.geodesy import LocalFrame


def test_a_degree_on_the_equator_has_its_known_lengths_even_across_180():
    east, north, _ = LocalFrame(0, 179.5).to_local(np.array([0.0, 1.0]), np.array([-179.5, 179.5]))
    assert (east[0], north[0]) == pytest.approx((111_319.49, 0), abs=0.01)
    assert (east[1], north[1]) == pytest.approx((0, 110_574.39), abs=0.01)


def test_meridians_converge_by_the_sine_of_the_latitude():
    north_rad = LocalFrame(52, 4).to_local(np.array([52.0]), np.array([5.0]))[2]
    assert math.degrees(north_rad[0]) == pytest.approx(-math.sin(math.radians(52)), abs=1e-3)


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(-3, 3), st.floats(1, 1e6), st.floats(-3, 3))
def test_there_and_back_anywhere(latitude, longitude, turn, range_m, bearing):
    frame, point = LocalFrame(latitude, longitude, turn), range_m * np.array([[math.sin(bearing)], [math.cos(bearing)]])
    *geodetic, north_out = frame.to_geodetic(*point)
    *local, north_back = frame.to_local(*geodetic)
    assert np.array(local) == pytest.approx(point, abs=1e-4 + 1.2 * (range_m / 1e6) ** 4)
    assert math.remainder(north_out[0] - north_back[0], math.tau) == pytest.approx(0, abs=1e-5)
