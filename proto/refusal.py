"""A request that was turned down, on either end of the wire."""

import grpc

from redair.proto import limits
from redair.sim.errors import InputError


class Refused(InputError):
    """The request changed nothing."""

    def __init__(self, message: str, code: grpc.StatusCode = grpc.StatusCode.INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.code = code


def check_length(what: str, text: str, limit: int = limits.ID_LENGTH) -> None:
    if len(text) > limit:
        raise Refused(f"{what} {text[:40]!r}… has {len(text)} characters; the limit is {limit}")


def check_count(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise Refused(f"{count:,} {what}; the limit is {limit:,}", grpc.StatusCode.RESOURCE_EXHAUSTED)
