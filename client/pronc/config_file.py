"""A config as users give it: a mapping, or the path of a TOML file."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pronc.errors import InvalidArgumentError, checking
from pronc.values import Reading
from pronc_control.config import Config

if TYPE_CHECKING:
    from pronc.logs.history import Pricing

ConfigSource = Config | Mapping[str, Any] | str | os.PathLike[str]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidArgumentError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = _lookalike(text, error)
        raise InvalidArgumentError(f"{path} is not valid TOML: {error}{hint}") from None


def _lookalike(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Name a space, quote or dash that a word processor put in. The line may hold a secret."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    if place is None:
        return ""
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    if character.isascii() or character.isalnum():
        return ""
    return f": the character there is a {unicodedata.name(character, 'stray one').lower()}"


def read_config(source: ConfigSource) -> tuple[object, Path | None]:
    """Return the session's settings, unchecked, and the log that `warm_start` names, if any."""
    folder = Path()
    if isinstance(source, str | os.PathLike):
        folder, source = Path(source).parent, read_toml(Path(source))
    if not isinstance(source, Mapping) or "warm_start" not in source:
        return source, None
    settings = dict(source)
    log = settings.pop("warm_start")
    if not isinstance(log, str | os.PathLike):
        raise InvalidArgumentError(f"warm_start: must be the path of a log, not {log!r}")
    return settings, folder / log


def load_config(source: ConfigSource) -> tuple[Config, Path | None]:
    settings, log = read_config(source)
    with checking():
        return Config.parse(settings), log


def read_warm_start(log: Path, config: Config, pricing: "Pricing | None" = None) -> list[Reading]:
    from pronc.logs.history import read_history  # pandas is too heavy to load for every plant

    with checking("warm_start: "):
        return read_history(log, config, pricing)
