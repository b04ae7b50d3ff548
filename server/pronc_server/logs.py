"""Structured logs: one JSON object to a line, on standard error."""

import json
import logging
from datetime import UTC, datetime

FIELDS = ("session", "step", "event")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            **{key: getattr(record, key) for key in FIELDS if hasattr(record, key)},
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    # aiohttp quotes the line of a request that it cannot parse, and that line may hold a token.
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
