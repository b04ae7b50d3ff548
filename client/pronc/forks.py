"""gRPC's threads do not survive a fork, so a child of a process that has connected would hang."""

import os
from functools import cache

from pronc.errors import Error


@cache
def _first_user() -> int:
    return os.getpid()


def refuse_forked_child() -> None:
    if _first_user() != os.getpid():
        raise Error(
            "this process was forked after its parent had connected, which gRPC does not survive: "
            'fork first, or start it with multiprocessing.get_context("spawn")'
        )
