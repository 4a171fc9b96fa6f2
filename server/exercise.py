"""One exercise: its settings, its memory, and the answer to each tick."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.ticks import Notices, Picture, read_tick
from redair.server.roster import Roster
from redair.server.squadron import Recollection, Squadron, form_squadrons
from redair.server.teams import Teams, open_teams, retune
from redair.sim.controller import Controller


@dataclass(frozen=True, slots=True)
class _State:
    """Never changed once made, so that a pause can start again from the state before it."""

    roster: Roster
    squadrons: list[tuple[Squadron, Recollection]]


class Exercise:
    def __init__(self, name: str) -> None:
        self.name = name
        self.teams: Teams = {}
        self._told: Teams | None = None
        self._picture: Picture | None = None
        self._before: _State | None = None
        self._after: _State | None = None
        self._notices: Notices = {}
        self._sent: Notices = {}
        self._team_of: dict[str, str] = {}

    def set_teams(self, teams: Iterable[pb.Team], policies: Mapping[str, Controller]) -> None:
        self.teams = open_teams(teams, policies, self.teams)

    def set_preferences(self, request: pb.SetPreferencesRequest) -> None:
        self.teams = retune(self.teams, request, self._team_of)

    def start_over_telling(self) -> None:
        """A new stream has heard neither the settings nor the standing notices."""
        self._told, self._sent = None, {}

    def tick(self, tick: pb.Tick, orders: pb.Orders) -> None:
        """Fills in `orders`, or raises Refused before anything has changed."""
        last, teams = self._picture, self.teams
        picture = read_tick(tick, last)
        if last is None or picture.episode != last.episode or picture.time_s < last.time_s:
            before, self._sent = None, {}
        else:
            before = self._before if picture.time_s == last.time_s else self._after
        state = before
        if state is None or state.roster.teams is not teams or state.roster.labels != picture.labels:
            state = self._regroup(picture, teams, before)

        entities, notices = state.roster.entities(picture), picture.notices | state.roster.notices
        flown = [(each, each.fly(picture, entities, past, orders, notices)) for each, past in state.squadrons]
        self._picture, self._before, self._after = picture, before, _State(state.roster, flown)

        orders.time_s = picture.time_s
        if self._told is not teams:
            orders.teams.extend(team.message for team in teams.values())
        if notices:
            orders.notices.extend(_messages({key: text for key, text in notices.items() if key not in self._sent}))
        self._told, self._notices, self._sent = teams, notices, notices

    def _regroup(self, picture: Picture, teams: Teams, before: _State | None) -> _State:
        roster = Roster(picture, teams, before.roster if before else None)
        squadrons = [(each, each.inherit(before.squadrons if before else ())) for each in form_squadrons(roster)]
        present = {roster.ids[uid]: team for squadron, _ in squadrons for team, uid in squadron.places}
        # An instructor may tune an aircraft that is away, so the latest ones to leave stay known.
        self._team_of = dict(islice((present | self._team_of | present).items(), limits.ENTITIES))
        return _State(roster, squadrons)

    def describe(self, connected: bool) -> pb.Exercise:
        return pb.Exercise(
            name=self.name,
            teams=[team.message for team in self.teams.values()],
            time_s=self._picture.time_s if self._picture else 0,
            notices=_messages(self._notices),
            connected=connected,
        )


def _messages(notices: Notices) -> list[pb.Notice]:
    return [pb.Notice(code=code, entity_id=entity_id, message=text) for (code, entity_id), text in notices.items()]
