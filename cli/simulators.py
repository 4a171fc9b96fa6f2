"""Simulators by name. Each outside one is imported only when it is asked for."""

from functools import partial

from redair.agents.evaluation.episodes import MakeSimulator
from redair.sim.builtin import BuiltinSimulator
from redair.sim.errors import InputError


def simulator_maker(name: str, wind: str | None = None) -> MakeSimulator:
    if name == "bluesky":
        from redair.bridges.bluesky.headless import BlueSkySimulator

        return partial(BlueSkySimulator, wind=_parse_wind(wind or "0/0"))
    if wind:
        raise InputError("--wind needs --simulator bluesky")
    if name == "jsbsim":
        from redair.bridges.jsbsim import JsbsimSimulator

        return JsbsimSimulator
    return BuiltinSimulator


def _parse_wind(text: str) -> tuple[float, float]:
    bearing, _, knots = text.partition("/")
    if not (bearing.isdecimal() and knots.isdecimal() and int(bearing) <= 360 and int(knots) <= 150):
        raise InputError(f"--wind is {text!r}; expected degrees to 360 and knots to 150, such as 250/30")
    return int(bearing), int(knots)
