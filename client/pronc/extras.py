"""A plain message for a feature whose library is not installed."""

from importlib.util import find_spec

from pronc.errors import Error


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise Error(f'{module} is not installed. In pronc\'s folder, run: pip install ".[{extra}]"')
