"""Logged data as people have it, read and put on one even clock. Importing this loads pandas."""

from pronc.logs.align import Log, read_logs
from pronc.spelling import Spelling

__all__ = ["Log", "Spelling", "read_logs"]
