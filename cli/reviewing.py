"""Commands that read recordings and trainees' records."""

from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import asdict, astuple, fields
from pathlib import Path
from typing import Annotated

import typer

from redair.cli.console import Force, Json, Settings, check_out, parse_preferences, print_json, print_table, printable
from redair.proto import redair_pb2 as pb
from redair.sim.errors import InputError, unknown
from redair.sim.storage import whole_text

RecordingFile = Annotated[Path, typer.Argument(metavar="RECORDING", help="A .mcap file from `redair serve --record`.")]
CsvFile = Annotated[Path | None, typer.Option("--csv", metavar="FILE")]
trainees = typer.Typer(help="List, add to, export and delete trainees' records.", no_args_is_help=True)


def debrief(
    recording: RecordingFile,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Otherwise, if nothing else is asked for: beside the recording.")
    ] = None,
    acmi: Annotated[Path | None, typer.Option(metavar="FILE", help="For Tacview.")] = None,
    csv: CsvFile = None,
    as_json: Json = False,
) -> None:
    """Turn a recording into a page that replays it, with its events and measures."""
    from redair.instructor.debrief.acmi import Acmi
    from redair.instructor.debrief.page import Page
    from redair.instructor.debrief.review import Output, review
    from redair.instructor.debrief.sheet import Tracks
    from redair.server.recording.reader import Recording

    opened, html = Recording(recording), html or (None if acmi or csv or as_json else recording.with_suffix(".html"))
    paths = [path for path in (html, acmi, csv) if path]
    _keep_recordings(recording, paths)
    with ExitStack() as stack:
        page = Page() if html else None
        outputs: list[Output | None] = [
            page,
            Acmi(stack.enter_context(whole_text(acmi)), opened) if acmi else None,
            Tracks(stack.enter_context(whole_text(csv))) if csv else None,
        ]
        found = review(opened, [each for each in outputs if each])
        if html and page:
            stack.enter_context(whole_text(html)).write(page.html(opened, found))
    if as_json:
        events = [{"episode": each.episode, "time_s": each.time_s, **asdict(each.event)} for each in found.events]
        about = {"exercise": opened.exercise, "whole": opened.whole, "ticks": found.ticks, "elapsed_s": found.elapsed_s}
        return print_json(
            about | {"events": events, "measures": {name: asdict(own) for name, own in found.measures.items()}}
        )
    counts = ", ".join(
        f"{count} {kind}" for kind, count in sorted(Counter(each.event.kind for each in found.events).items())
    )
    length = f"{found.ticks:,} ticks over {found.elapsed_s:,.0f} s{'' if opened.whole else ', cut short'}"
    typer.echo(printable(f"{opened.exercise}: {length}. Events: {counts or 'none'}."))
    return typer.echo(f"Wrote {', '.join(map(str, paths))}")


def _keep_recordings(recording: Path, outputs: list[Path]) -> None:
    for path in outputs:
        if (
            path.suffix.lower() == ".mcap"
            or [each.resolve() for each in (recording, *outputs)].count(path.resolve()) > 1
        ):
            raise InputError(f"{path} would replace a recording or another output; choose another name")


def replay(
    recording: RecordingFile,
    policy: Annotated[
        list[str] | None, typer.Option(metavar="TEAM=POLICY", help="Another policy's name or file for a team.")
    ] = None,
    settings: Settings = None,
    csv: CsvFile = None,
    as_json: Json = False,
) -> None:
    """Answer a recording's ticks again, to ask what another policy or preference would have ordered."""
    import numpy as np

    from redair.instructor.debrief.events import ACTIVITY, TARGET
    from redair.instructor.debrief.sheet import Sheet
    from redair.server.recording.reader import Recording
    from redair.server.replay import Changes
    from redair.server.replay import replay as replayed

    changes = Changes(dict(each.partition("=")[::2] for each in policy or ()), parse_preferences(settings))
    opened, totals = Recording(recording), defaultdict[str, np.ndarray](lambda: np.zeros(3))
    _keep_recordings(recording, [csv] if csv else [])
    with ExitStack() as stack:
        columns = "time_s", "id", "recorded_track_deg", "track_deg", "recorded_target", "target", "activity"
        sheet = Sheet(stack.enter_context(whole_text(csv)), columns) if csv else None
        for moment, then, now in replayed(opened, changes):
            differs, apart_deg = (
                ((then != now) & ~(np.isnan(then) & np.isnan(now))).any(axis=1),
                np.abs((now - then + 180)[:, 0] % 360 - 180),
            )
            for (name, activities), was, order, *counted in zip(
                moment.flown, then.tolist(), now.tolist(), differs.tolist(), apart_deg.tolist(), strict=True
            ):
                totals[name] += 1, *counted
                if sheet:
                    targets = (moment.ids[int(each[TARGET])] for each in (was, order))
                    sheet.row(
                        moment.picture.time_s,
                        name,
                        round(was[0], 3),
                        round(order[0], 3),
                        *targets,
                        activities[int(order[ACTIVITY])],
                    )
    rows = {
        name: {"commands": int(all_), "different": int(other), "mean_track_change_deg": apart / all_}
        for name, (all_, other, apart) in totals.items()
    }
    if as_json:
        return print_json(
            {name: sum(row[name] for row in rows.values()) for name in ("commands", "different")} | {"aircraft": rows}
        )
    shown = [
        [name, f"{row['commands']:,}", f"{row['different']:,}", f"{row['mean_track_change_deg']:.1f}"]
        for name, row in rows.items()
    ]
    return print_table([["aircraft", "commands", "different", "mean change of track, °"], *shown])


@trainees.command("list")
def list_trainees(as_json: Json = False) -> None:
    """Each trainee's proficiency in each scenario: the difficulty at which they would hold 7 times in 10."""
    from redair.instructor.trainer.proficiency import Proficiency
    from redair.instructor.trainer.records import Records

    histories = defaultdict(list)
    for evidence in Records().read():
        histories[evidence.trainee, evidence.scenario].append(evidence)
    known = [(*key, Proficiency.of(history)) for key, history in sorted(histories.items())]
    if as_json:
        figures = "episodes", "successes", "level", "spread"
        return print_json(
            {
                "trainees": [
                    {"trainee": who, "scenario": where, **{name: getattr(each, name) for name in figures}}
                    for who, where, each in known
                ]
            }
        )
    rows = [
        [who, where, f"{each.successes} of {each.episodes}", f"{each.level:.2f} ± {each.spread:.2f}"]
        for who, where, each in known
    ]
    return print_table([["trainee", "scenario", "held", "proficiency"], *rows])


@trainees.command()
def add(
    recording: RecordingFile,
    trainee: Annotated[str, typer.Option(metavar="NAME", help="Otherwise: whoever adaptive training was on for.")] = "",
    aircraft: Annotated[list[str] | None, typer.Option(metavar="ID", help="The trainee's.")] = None,
    scenario: Annotated[str, typer.Option(help="Otherwise: the numbers on each side.")] = "",
) -> None:
    """Add a recording's episodes to a trainee's record. None counts twice."""
    from redair.instructor.trainer.evidence import examine
    from redair.instructor.trainer.records import Records
    from redair.server.recording.reader import Recording

    if bool(trainee) != bool(aircraft):
        raise InputError("give --trainee and --aircraft together")
    coaching = pb.Coaching(trainee=trainee, entity_ids=aircraft, scenario=scenario) if trainee else None
    if not (evidence := list(examine(Recording(recording), coaching))):
        raise InputError(
            f"{recording}: no episode has a trainee's aircraft, assets of its side, and raiders with a difficulty"
        )
    added = Records().add(evidence)
    typer.echo(
        f"Added {added} of {len(evidence)} episodes{'; the rest were counted already' * (added < len(evidence))}."
    )


@trainees.command()
def export(trainee: str, csv: CsvFile = None, force: Force = False) -> None:
    """Everything that is kept of a trainee, as JSON or in a CSV file."""
    from redair.instructor.debrief.sheet import Sheet
    from redair.instructor.trainer.evidence import Evidence
    from redair.instructor.trainer.records import SCHEMA_VERSION, Records

    if not (history := Records().read(trainee)):
        raise InputError(unknown("trainee", trainee, {each.trainee for each in Records().read()}))
    if csv is None:
        return print_json({"schema_version": SCHEMA_VERSION, "episodes": [asdict(each) for each in history]})
    check_out(csv, force, ".csv")
    with whole_text(csv) as file:
        sheet = Sheet(file, [each.name for each in fields(Evidence)])
        for evidence in history:
            sheet.row(*astuple(evidence))
    return typer.echo(f"Wrote {csv}")


@trainees.command()
def delete(trainee: str) -> None:
    """Delete a trainee's record for good. Recordings are left as they are."""
    from redair.instructor.trainer.records import Records

    if not (deleted := Records().delete(trainee)):
        raise InputError(unknown("trainee", trainee, {each.trainee for each in Records().read()}))
    typer.echo(f"Deleted {deleted} episodes.")
