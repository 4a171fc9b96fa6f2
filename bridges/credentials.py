"""A holder's file from `redair secure`: the authority that vouches for the server, and the holder's token."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redair.proto import limits
from redair.sim.errors import InputError

VARIABLE = "REDAIR_CREDENTIALS"
CHANNEL_OPTIONS: list[tuple[str, Any]] = [
    *limits.CHANNEL_OPTIONS,
    ("grpc.enable_http_proxy", 0),  # Exercise traffic goes to the server named, never to a web proxy.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


@dataclass(frozen=True)
class Credentials:
    authority: bytes
    token: str = field(repr=False)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.token}"),)


def find_credentials(path: str | Path | None) -> Credentials | None:
    """None reads the path from the environment, and an empty one means no TLS and no token."""
    if not (path := os.environ.get(VARIABLE, "") if path is None else path):
        return None
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        if table["format_version"] != 1:
            raise InputError(f"{path}: credentials format {table['format_version']!r}; this redair reads format 1")
        return Credentials(table["authority"].encode(), table["token"].encode("ascii").decode())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeError, KeyError, AttributeError):
        raise InputError(f"{path}: not a holder's file from `redair secure`, such as simulator-1.toml") from None
