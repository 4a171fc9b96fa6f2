"""Instructors' saved settings, in one JSON file that is read afresh for each use, so that servers can share it."""

import json
from collections.abc import Iterable
from pathlib import Path

import grpc
from google.protobuf import json_format

from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused, check_count, check_length
from redair.sim.errors import unknown
from redair.sim.storage import write_whole

FORMAT_VERSION = 1


class Presets:
    def __init__(self, path: Path) -> None:
        self._path = path

    def all(self) -> dict[str, pb.Preset]:
        try:
            stored = json.loads(self._path.read_bytes())
            version, listed = stored.pop("format_version"), pb.ListPresetsResponse()
            if version == FORMAT_VERSION:
                return {each.name: each for each in json_format.ParseDict(stored, listed).presets}
            fault = f"has format {version!r}; this redair reads format {FORMAT_VERSION}"
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, KeyError, TypeError, AttributeError, json_format.Error) as error:
            fault = f"cannot be read: {error}"
        raise Refused(f"{self._path} {fault}", grpc.StatusCode.FAILED_PRECONDITION)

    def find(self, name: str) -> pb.Preset:
        if name not in (presets := self.all()):
            raise Refused(unknown("preset", name, presets), grpc.StatusCode.NOT_FOUND)
        return presets[name]

    def save(self, name: str, teams: Iterable[pb.Team]) -> None:
        check_length("the preset's name", name)
        if not name.strip():
            raise Refused("the preset's name is empty; expected one to find it by")
        self._write(self.all() | {name: pb.Preset(name=name, teams=teams)})

    def delete(self, name: str) -> None:
        self.find(name)
        self._write({other: preset for other, preset in self.all().items() if other != name})

    def _write(self, presets: dict[str, pb.Preset]) -> None:
        check_count("presets", len(presets), limits.PRESETS)
        listed = json_format.MessageToDict(
            pb.ListPresetsResponse(presets=presets.values()), preserving_proto_field_name=True
        )
        try:
            write_whole(self._path, json.dumps({"format_version": FORMAT_VERSION, **listed}, indent=1).encode())
        except OSError as error:
            raise Refused(f"{self._path}: {error.strerror}", grpc.StatusCode.FAILED_PRECONDITION) from None
