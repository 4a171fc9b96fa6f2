"""One tick of a squadron, or of like squadrons from several exercises as one batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import structlog

from redair.agents.policy import Policy
from redair.proto.ticks import Notices, Picture
from redair.server.squadron import Recollection, Squadron, View, view_of
from redair.sim.commands import COMMAND, Status
from redair.sim.kernel import GRAVITY_MPS2, Floats, Ints, Records, lean_kernel, slot_of

_log = structlog.get_logger()


@dataclass(slots=True)
class Sortie:
    squadron: Squadron
    picture: Picture
    past: Recollection
    orders: Records
    """The exercise's. The sortie fills in its own aircraft's, and adds to `notices`."""
    notices: Notices
    outcome: Recollection | Exception | None = None

    def recollection(self) -> Recollection:
        """What the next tick starts from. Raises what went wrong, if anything did."""
        if not isinstance(self.outcome, Recollection):
            raise RuntimeError("a squadron could not be flown") from self.outcome
        return self.outcome


def fly_sorties(sorties: Sequence[Sortie]) -> None:
    """They share one likeness. Each gets the outcome that it would have had alone."""
    try:
        _fly(sorties)
    except Exception as error:
        if len(sorties) == 1:
            sorties[0].outcome = error
        else:
            for each in sorties:
                fly_sorties([each])


def _fly(sorties: Sequence[Sortie]) -> None:
    parts, controller = [(each.squadron, each.picture, each.past) for each in sorties], sorties[0].squadron.controller
    if (several := len(sorties) > 1) and isinstance(controller, Policy):
        controller = controller.for_strangers
    view = view_of(parts)
    try:
        commands = controller.command(view.world, view.team)
    except Exception:
        if several:
            raise
        commands = _one_by_one(sorties[0].squadron, view := view_of(parts))
    seen, memory = view.world.entities, view.team.memory
    raised = commands["notices"].tolist() if _screen(seen, commands) else None
    if view.restraints:
        view.restraints.apply(view.world, view.team, controller.profile, commands)
    for first, each in enumerate(sorties):
        squadron = each.squadron
        if raised:
            _tell(squadron, raised[first:], each.notices)
        _post(seen, commands, view.north_rad, view.slots, first, squadron.place_of, squadron.order_of, each.orders)
        if several:
            row = slice(first, first + 1)
            each.outcome = Recollection({name: array[row] for name, array in memory.items()}, view.frames[row])
        else:
            each.outcome = Recollection(memory, view.frames)


def _one_by_one(squadron: Squadron, view: View) -> Records:
    """So that a policy which raises for one team still flies the others."""
    commands = np.zeros(view.team.members.shape, COMMAND)
    for rows in np.arange(len(commands))[:, None]:
        part = view.team.rows(rows)
        try:
            commands[rows] = squadron.controller.command(view.world.rows(rows), part)
            view.team.remember(rows, part)
        except Exception:
            _log.debug("policy_raised", aircraft=squadron.ids[rows[0]], exc_info=True)
            commands["status"][rows] = Status.FAILED.value
    return commands


def _tell(squadron: Squadron, rows: list[list[int]], notices: Notices) -> None:
    known = squadron.controller.profile.notices
    for ids, bits in zip(squadron.ids, rows, strict=False):
        for entity_id, raised in zip(ids, bits, strict=False) if any(bits) else ():
            if raised < 0:
                notices["policy_failed", entity_id] = "Holding its track: its policy failed."
            for bit in range(max(raised, 0).bit_length()):
                if raised >> bit & 1:
                    notices[known[bit].code, entity_id] = known[bit].message


@lean_kernel
def _screen(seen: Records, commands: Records) -> bool:
    """A command that failed, or is not finite, holds the track, with notices of -1. True if any has notices."""
    raised = False
    for row in range(commands.shape[0]):
        for member in range(commands.shape[1]):
            command = commands[row, member]
            sound = math.isfinite(command.track_rad + command.turn_rate_radps) and not math.isinf(command.speed_mps)
            if command.status == Status.FAILED or not sound or command.turn_rate_radps < 0:
                command.track_rad, command.turn_rate_radps, command.speed_mps = seen[row, member].track_rad, 0.0, np.nan
                command.target = command.activity = command.to_go_s = 0
                command.status, command.notices = Status.FAILED, -1
            raised = raised or command.notices != 0
    return raised


@lean_kernel
def _post(
    seen: Records,
    commands: Records,
    north_rad: Floats,
    slots: Ints,
    first: int,
    place_of: Ints,
    order_of: Ints,
    orders: Records,
) -> None:
    """Of one squadron, whose rows start at `first`."""
    for own in range(order_of.shape[0]):
        row = first + own
        for member in range(commands.shape[1]):
            if order_of[own, member] >= 0:
                command, order = commands[row, member], orders[order_of[own, member]]
                # Once gives 360 for a tiny negative angle.
                order.track_deg = math.degrees(command.track_rad - north_rad[row, member]) % 360 % 360
                order.turn_rate_dps, order.speed_mps = math.degrees(command.turn_rate_radps), command.speed_mps
                order.load_factor = math.hypot(1, command.turn_rate_radps * seen[row, member].speed_mps / GRAVITY_MPS2)
                target = slot_of(seen, row, command.target)
                order.target = place_of[slots[row, target]] if target >= 0 else -1
                order.status, order.activity, order.time_to_go_s = command.status, command.activity, command.to_go_s
