"""What a bridge's file refers to and does not hold: other files, and secrets."""

import os
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from pronc.errors import InvalidArgumentError
from pronc_control.settings import Settings

FOLDER: ContextVar[Path] = ContextVar("folder")
"""That of the file being parsed."""

NearbyPath = Annotated[Path, AfterValidator(lambda path: FOLDER.get(Path()) / path)]
"""A path that starts from the file's folder, wherever the bridge is run from."""


class Secret(Settings):
    """Where a password is. The password itself is in no setting, so no message can show it."""

    env: str | None = None
    file: NearbyPath | None = None

    def reveal(self) -> str:
        if self.file is None:
            secret, place = os.environ.get(self.env or ""), f"the environment variable {self.env}"
        else:
            place = str(self.file)
            try:
                secret = self.file.read_text(encoding="utf-8-sig").rstrip("\n")
            except OSError as error:
                raise InvalidArgumentError(f"cannot read {place}: {error.strerror}") from None
            except UnicodeDecodeError:
                raise InvalidArgumentError(f"{place} is not UTF-8 text: save it as UTF-8") from None
        if not secret:
            raise InvalidArgumentError(f"there is no password in {place}")
        return secret

    @model_validator(mode="before")
    @classmethod
    def _not_in_the_file(cls, table: object) -> object:
        if not isinstance(table, dict | Secret):
            raise ValueError('must not be in this file: give { env = "NAME" } or { file = "PATH" }')
        return table

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("takes either env or file")
        return self
