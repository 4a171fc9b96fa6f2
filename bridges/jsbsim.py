"""JSBSim's F-16, with six degrees of freedom, under a turn-rate, altitude and speed hold."""

import math

import jsbsim
import numpy as np

from redair.sim.builtin import BuiltinSimulator
from redair.sim.errors import InputError
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import FIGHTER_LOAD_FACTOR, GRAVITY_MPS2
from redair.sim.scenarios.scenario import Scenario
from redair.sim.scenarios.traffic import Traffic
from redair.sim.world import Kind

ALTITUDE_M = 6000.0
_FOOT = 0.3048
_STEP_S, _STEPS_A_CORRECTION = 1 / 40, 3
_EASE_S = 1.5
"""It wants a turn rate of its track error over this."""
_FULL_TRIM = 1


def _within(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


class Fighter:
    """One aircraft, trimmed for level flight. Its fuel never runs out."""

    def __init__(self, latitude_deg: float, longitude_deg: float, track_rad: float, speed_mps: float) -> None:
        jsbsim.FGJSBBase().debug_lvl = 0
        self.model = model = jsbsim.FGFDMExec(None)
        model.load_model("f16")
        model.set_dt(_STEP_S)
        model["ic/lat-geod-deg"], model["ic/long-gc-deg"] = latitude_deg, longitude_deg
        model["ic/h-sl-ft"], model["ic/vt-fps"] = ALTITUDE_M / _FOOT, speed_mps / _FOOT
        model["ic/psi-true-rad"] = track_rad % math.tau
        model["gear/gear-cmd-norm"] = model["gear/gear-pos-norm"] = 0
        model.run_ic()
        model["propulsion/set-running"], model["propulsion/fuel_freeze"] = -1, 1
        try:
            model.do_trim(_FULL_TRIM)
        except jsbsim.TrimFailureError:
            raise InputError(f"JSBSim's F-16 cannot fly level at {speed_mps:.0f} m/s and {ALTITUDE_M:.0f} m") from None
        self._speed_mps, self._throttle = speed_mps, model["fcs/throttle-cmd-norm"]
        self._pull = self._owed_s = 0.0
        self._track_rad, self._boost = track_rad, 1.0

    def state(self) -> tuple[float, float, float, float, float]:
        """Latitude and longitude in degrees, height, true track and ground speed."""
        get = self.model.get_property_value
        return (
            get("position/lat-geod-deg"),
            get("position/long-gc-deg"),
            get("position/h-sl-meters"),
            get("flight-path/psi-gt-rad"),
            get("velocities/vg-fps") * _FOOT,
        )

    def fly(self, seconds: float, track_rad: float, turn_rate_radps: float, speed_mps: float) -> None:
        """A speed of 0 keeps the last one."""
        self._speed_mps, run = speed_mps or self._speed_mps, self.model.run
        steps = round((self._owed_s + seconds) / _STEP_S)
        self._owed_s += seconds - steps * _STEP_S
        for done in range(0, steps, _STEPS_A_CORRECTION):
            count = min(steps - done, _STEPS_A_CORRECTION)
            self._correct(track_rad, turn_rate_radps, count * _STEP_S)
            for _ in range(count):
                run()

    def _correct(self, track_rad: float, most_radps: float, step_s: float) -> None:
        """Points the lift where the turn and the height need it, and closes loops on its size and on the turn rate."""
        get, put = self.model.get_property_value, self.model.set_property_value
        speed, bank = get("velocities/vg-fps") * _FOOT, get("attitude/phi-rad")
        before_rad, self._track_rad = self._track_rad, get("flight-path/psi-gt-rad")
        most_radps = min(most_radps, GRAVITY_MPS2 * math.sqrt(FIGHTER_LOAD_FACTOR**2 - 1) / speed)
        wanted = _within(math.remainder(track_rad - self._track_rad, math.tau) / _EASE_S, -most_radps, most_radps)
        sideways = self._boost * wanted * speed / GRAVITY_MPS2
        climb = _within(0.15 * (ALTITUDE_M - get("position/h-sl-meters")), -20, 20)
        upward = 1 + _within(0.06 * (climb - get("velocities/h-dot-fps") * _FOOT), -0.6, 1.0)
        upward += get("accelerations/Ny") * math.sin(bank)
        bank_error = math.atan2(sideways, upward) - bank
        if abs(wanted) > 0.02 and abs(bank_error) < 0.08:  # The textbook bank angle alone turns too slowly.
            achieved = math.remainder(self._track_rad - before_rad, math.tau) / step_s / wanted
            self._boost = _within(self._boost + 0.25 * (1 - achieved) * step_s, 0.9, 1.4)
        load = math.hypot(sideways, upward) * max(math.cos(bank_error), 0.0) ** 8
        load = min(max(load, min(upward, 1.0)), upward / max(math.cos(bank), 0.05) + 1)
        short = load - get("accelerations/Nz")
        self._pull = _within(self._pull + 0.12 * (250 / speed) ** 3 * short * step_s, -0.5, 0.8)
        pitch_rate = GRAVITY_MPS2 * (load - math.cos(bank)) / speed
        put("fcs/aileron-cmd-norm", _within(0.6 * bank_error, -0.7, 0.7))
        put("fcs/elevator-cmd-norm", -_within((3.0 * pitch_rate + 0.1 * short) * 250 / speed + self._pull, -0.4, 1.0))
        slow = self._speed_mps - speed
        self._throttle = _within(self._throttle + 0.004 * slow * step_s, 0.1, 0.6)
        put("fcs/throttle-cmd-norm", _within(self._throttle + 0.05 * slow + 0.08 * (load - 1), 0.0, 1.0))


class JsbsimSimulator(BuiltinSimulator):
    """The scenario's starts and script, with every aircraft moved by JSBSim."""

    def __init__(self, scenario: Scenario, worlds: int, rng: np.random.Generator) -> None:
        if isinstance(scenario, Traffic):
            raise InputError(f"JSBSim flies the air-combat scenarios; fly {scenario.name} in bluesky")
        super().__init__(scenario, worlds, rng)
        self._frame = LocalFrame(0.0, 0.0)
        self._fighters: dict[tuple[int, int], Fighter] = {}

    def _move(self, step_s: float) -> None:
        flying = self.world.entities["kind"] == Kind.AIRCRAFT
        aircraft, wanted, states = self.world.entities[flying], self._airframes[flying], []
        latitudes, longitudes, norths = self._frame.to_geodetic(aircraft["east_m"], aircraft["north_m"])
        orders = np.stack(
            [wanted["wanted_track_rad"] - norths, wanted["allowed_rate_radps"], wanted["wanted_speed_mps"]], axis=1
        )
        for index, ((row, slot), order) in enumerate(zip(np.argwhere(flying).tolist(), orders.tolist(), strict=True)):
            if (row, slot) not in self._fighters:
                track_rad, speed_mps = aircraft["track_rad"][index] - norths[index], aircraft["speed_mps"][index]
                self._fighters[row, slot] = Fighter(latitudes[index], longitudes[index], track_rad, float(speed_mps))
            self._fighters[row, slot].fly(step_s, *order)
            states.append(self._fighters[row, slot].state())
        latitudes, longitudes, aircraft["up_m"], tracks, aircraft["speed_mps"] = np.reshape(states, (-1, 5)).T
        aircraft["east_m"], aircraft["north_m"], norths = self._frame.to_local(latitudes, longitudes)
        aircraft["track_rad"] = tracks + norths
        self.world.entities[flying] = aircraft
