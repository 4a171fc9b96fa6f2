"""What a policy file says about itself. It is JSON in the ONNX model's metadata."""

import json
from typing import Any, Self

from pydantic import Field, model_validator

from redair.envs.pilot import PilotSpec
from redair.envs.vector_spec import VectorSpec
from redair.sim.errors import InputError
from redair.sim.settings import Settings

FORMAT_VERSION = 1
METADATA_KEY = "redair.manifest"
INPUT = "observations"


class Network(Settings):
    output: str = "actions"
    """The graph's output: (rows, aircraft, size) of actions, or of scores for a choice."""
    weight: float = Field(default=1, gt=0)
    """Where a file has several networks, a team draws one for each episode with these odds."""


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
    summary: str
    pilot: PilotSpec | None = None
    """Its mission's settings give the preferences, speeds and numbers that it was trained for."""
    vectors: VectorSpec | None = None
    """Instead of a pilot, for a policy from an outside environment."""
    networks: tuple[Network, ...] = Field(default=(Network(),), min_length=1)
    scenario: dict[str, Any] | None = None
    """What `redair evaluate` flies unless told otherwise."""
    recipe: dict[str, Any] | None = None
    seed: int | None = None
    training: dict[str, Any] | None = None
    """The round that the checkpoint is from, and its score on the selection episodes."""

    @model_validator(mode="after")
    def _one_use(self) -> Self:
        if (self.pilot is None) == (self.vectors is None):
            raise ValueError("expected either a pilot or vectors")
        return self

    @classmethod
    def parse(cls, text: str, where: str) -> "Manifest":
        try:
            values = json.loads(text)
            version = values["format_version"]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{where}: its manifest is damaged") from None
        if version != FORMAT_VERSION:
            raise InputError(f"{where}: policy format {version!r}; this redair reads format {FORMAT_VERSION}")
        return cls.check(values, where)
