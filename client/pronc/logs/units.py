"""Whether two spellings name the same unit."""

import re
from unicodedata import normalize

_SYNONYMS = {
    "celsius": "c",
    "centigrade": "c",
    "fahrenheit": "f",
    "kelvin": "k",
    "percent": "%",
    "pct": "%",
    "watt": "w",
    "watts": "w",
    "kilowatt": "kw",
    "kilowatts": "kw",
    "1/min": "rpm",
}


def same_unit(one: str, other: str) -> bool:
    return _plainly(one) == _plainly(other)


def _plainly(unit: str) -> str:
    text = normalize("NFKC", unit.replace("\N{MASCULINE ORDINAL INDICATOR}", "°")).casefold()
    text = re.sub(r"[\s_.^°]", "", text)
    text = re.sub(r"^(?:degrees?|deg|grad)(?=.)|^o(?=[cf]$)", "", text)
    return _SYNONYMS.get(text, text)
