"""The steps from each earlier format to the next. Adding one raises the store's format version.

A step runs inside the transaction that opens the store, and only rewrites data. It builds no
config and no controller, so that it goes on working however they change.
"""

from collections.abc import Callable, Mapping

from pronc_server.store.database import Database
from pronc_server.store.migrations import from_format_1

MIGRATIONS: Mapping[int, Callable[[Database], None]] = {1: from_format_1.migrate}
"""By the format that each starts from."""
