"""The base of everything that a user can set from TOML, and the reading of such files."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from redair.sim.errors import InputError, unknown


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", str(key), cls.model_fields))
        return values

    @classmethod
    def check(cls, values: Mapping[str, Any], where: str) -> Self:
        """Validate, and put any fault in the user's terms. `where` is the file or table."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError("\n".join(f"{where}: {_describe(fault)}" for fault in error.errors())) from None


def _describe(fault: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "value_error":
        words = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        words = "is missing"
    else:
        words = f"got {fault['input']!r:.60}; {fault['msg'][0].lower()}{fault['msg'][1:]}"
    return f"{key}: {words}" if key else words


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: not TOML in UTF-8: {error}") from None


def within(lowest: float, highest: float) -> AfterValidator:
    """Bounds for a Span."""

    def check(span: tuple[float, float]) -> tuple[float, float]:
        if not lowest <= span[0] <= span[1] <= highest:
            got = f"{span[0]:g}" if span[0] == span[1] else f"[{span[0]:g}, {span[1]:g}]"
            raise ValueError(f"got {got}; expected a number or [low, high] from {lowest:g} to {highest:g}")
        return span

    return AfterValidator(check)


def _as_pair(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError(f"got {value!r}; expected a number or [low, high], in the unit that the key names")
    return value if isinstance(value, list | tuple) else (value, value)


Span = Annotated[tuple[float, float], BeforeValidator(_as_pair)]
"""[low, high] is drawn evenly for each episode. One number is that number."""
