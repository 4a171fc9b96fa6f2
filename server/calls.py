"""What every call shares: who is calling, and how a refusal becomes its answer."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import grpc
import structlog

from redair.proto.refusal import Refused
from redair.server.access import ANYONE, Access, Caller
from redair.server.metrics import Metrics

Context = grpc.aio.ServicerContext[Any, Any]
_log = structlog.get_logger()


@dataclass(frozen=True)
class Gate:
    access: Access | None
    metrics: Metrics

    def count(self, refusal: Refused) -> None:
        self.metrics.refusals.labels(refusal.code.name).inc()
        _log.debug("refused", code=refusal.code.name, cause=str(refusal))

    @asynccontextmanager
    async def call(self, context: Context, instructs: bool = False) -> AsyncIterator[Caller]:
        try:
            caller = self.access.identify(context.invocation_metadata()) if self.access else ANYONE
            if instructs and not caller.instructs:
                raise Refused(
                    f"{caller.name} has a simulator's token; this needs an instructor's",
                    grpc.StatusCode.PERMISSION_DENIED,
                )
            yield caller
        except Refused as refusal:
            self.count(refusal)
            await context.abort(
                refusal.code, str(refusal)[:600]
            )  # It travels in a header, and clients drop one of over 8 KiB.
