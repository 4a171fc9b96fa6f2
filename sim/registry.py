"""Named parts that other packages can add to, through entry points."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar, cast

from redair.sim.errors import InputError, unknown

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """Files name a part by its key, never by an import path, so a file cannot choose code to run.

    A built-in part may be given as "module:attribute", which is imported only when it is asked for.
    """

    def __init__(self, what: str, group: str, built_in: Mapping[str, Part | str]) -> None:
        self._what, self._group, self._built_in = what, group, built_in

    @cached_property
    def _installed(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in entry_points(group=self._group)}

    def __iter__(self) -> Iterator[str]:
        return iter({**self._built_in, **self._installed})

    def __getitem__(self, key: str) -> Part:
        if key in self._built_in:
            part = self._built_in[key]
            return cast(Part, EntryPoint(key, part, self._group).load()) if isinstance(part, str) else part
        if key not in self._installed:
            raise InputError(unknown(self._what, key, self))
        return cast(Part, self._installed[key].load())
