import numpy as np
import pytest

from redair.sim.builtin import BuiltinSimulator
from redair.sim.errors import InputError
from redair.sim.scenarios.catalog import SCENARIOS, find_scenario
from redair.sim.seeds import Purpose, generator


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name not in ("recorded_traffic", "layout")])
def test_a_seed_gives_the_same_start_and_purposes_never_share_one(name):
    def start(purpose):
        scenario = SCENARIOS[name](speed_mps=(200, 300))
        return BuiltinSimulator(scenario, 4, generator(purpose, 7)).world.entities.tobytes()

    assert start(Purpose.TRAINING) == start(Purpose.TRAINING)
    assert len({start(purpose) for purpose in Purpose}) == 3


def test_raiders_start_on_the_first_half_of_their_routes():
    entities = BuiltinSimulator(find_scenario("coordinated_defense"), 500, np.random.default_rng(0)).world.entities
    west = entities[:, 3]
    along = (west["east_m"] + 70e3) / 45e3
    assert west["north_m"] == pytest.approx(45e3 * (1 - along))
    assert (along.min(), along.max()) == pytest.approx((0, 0.5), abs=0.01)
    assert np.degrees(west["track_rad"]) == pytest.approx(135)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("speed_kt = 400", "unknown key 'speed_kt'; did you mean 'speed_mps'"),
        ("Aircraft = 4", "did you mean 'aircraft'"),
        ('speed_mps = "400 kt"', "speed_mps: got '400 kt'; expected a number or"),
        ("speed_mps = 0.8", "speed_mps: got 0.8; expected a number or [low, high] from 50 to 700"),
        ("lag_s = [2, 1]", "lag_s: got [2, 1]"),
        ("aircraft = 0", "aircraft: got 0; input should be greater than or equal to 1"),
        ("duration_s = nan", "duration_s: got nan"),
        ("trainees = 3", "aircraft is 3; expected more"),
        ("aircraft = 3,5", "not TOML"),
    ],
)
def test_a_fault_in_a_file_names_the_file_and_the_key(tmp_path, line, expected):
    path = tmp_path / "mine.toml"
    path.write_text(f'name = "coordinated_attack"\n{line}\n')
    with pytest.raises(InputError) as error:
        find_scenario(str(path))
    assert str(error.value).startswith(str(path))
    assert expected in str(error.value)


def test_a_file_as_notepad_saves_it(tmp_path):
    path = tmp_path / "MINE.TOML"
    path.write_bytes(b'\xef\xbb\xbfname = "coordinated_attack"\r\n\r\naircraft = 4\r\n')
    assert find_scenario(str(path)).aircraft == 4
