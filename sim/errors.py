"""The one exception that means "your input", as opposed to "our fault"."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that a user gave us cannot be used. The message names the cause."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Words for a name that is not among the known ones, with the nearest valid spelling."""
    names = sorted(known)
    near = get_close_matches(name.lower(), names, n=1)
    hint = f"did you mean {near[0]!r}? " if near else ""
    return f"unknown {what} {name[:80]!r}; {hint}{'Known' if near else 'known'}: {', '.join(names[:40]) or 'none'}"
