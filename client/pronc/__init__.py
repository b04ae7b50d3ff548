"""What a plant imports.

For example:

    with pronc.connect("127.0.0.1:50051") as client:
        session = client.open("oven", "oven.toml")
        cost = None
        while True:
            y = read_sensors()
            action = session.step(y, cost=cost)
            write_actuators(action.u)
            cost = price(y, action.u)
"""

from pronc import aio
from pronc.blocking import Client, Session, connect
from pronc.errors import (
    AccessError,
    ConflictError,
    Error,
    FencedError,
    InvalidArgumentError,
    LimitError,
    NotFoundError,
    UnavailableError,
)
from pronc.values import Action, Reading

__all__ = [
    "AccessError",
    "Action",
    "Client",
    "ConflictError",
    "Error",
    "FencedError",
    "InvalidArgumentError",
    "LimitError",
    "NotFoundError",
    "Reading",
    "Session",
    "UnavailableError",
    "aio",
    "connect",
]
