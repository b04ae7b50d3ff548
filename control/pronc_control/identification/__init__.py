"""What a log says about a plant: a model fitted to it, and how far to believe that model."""

from pronc_control.identification.findings import Finding
from pronc_control.identification.record import Record
from pronc_control.identification.results import Identification, Pair
from pronc_control.identification.study import identify

__all__ = ["Finding", "Identification", "Pair", "Record", "identify"]
