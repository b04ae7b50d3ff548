"""The base of every table of settings, and errors that name the field at fault."""

from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails


class InvalidInputError(ValueError):
    """Input that was refused. The message names the field and the cause; nothing has changed."""


class Settings(BaseModel):
    """An immutable table of settings that refuses unknown keys and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, table: object, *, stored: bool = False) -> Self:
        """Validate a mapping, as read from TOML. Raises `InvalidInputError`.

        A `stored` table was accepted once, so it is spared the rules that have come since.
        """
        try:
            return cls.model_validate(table, context={"stored": stored})
        except ValidationError as error:
            # A list whose only item is refused is also reported as too short.
            problems = [p for p in error.errors() if p["type"] != "too_short"] or error.errors()
            raise InvalidInputError("; ".join(map(_describe, problems[:5]))) from None


def is_stored(info: ValidationInfo) -> bool:
    """Whether the table that a validator sees is being parsed with `stored`."""
    return bool(info.context and info.context.get("stored"))


def _describe(problem: ErrorDetails) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        cause = "unknown key"
    elif problem["type"] == "union_tag_not_found":
        cause = f"needs the key {problem['ctx']['discriminator']}"
    elif problem["type"] == "tuple_type":
        table = isinstance(problem["input"], dict)
        cause = "must be a list" + ": in TOML, head each table with [[double brackets]]" * table
    return f"{path.removeprefix('.')}: {cause}" if path else cause
