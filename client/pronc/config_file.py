"""A config as users give it: a mapping, or the path of a TOML file."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pronc.errors import InvalidArgumentError, checking
from pronc_control.config import Config

ConfigSource = Config | Mapping[str, Any] | str | os.PathLike[str]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidArgumentError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidArgumentError(f"{path} is not valid TOML: {error}") from None


def load_config(source: ConfigSource) -> Config:
    table = read_toml(Path(source)) if isinstance(source, str | os.PathLike) else source
    with checking():
        return Config.parse(table)
