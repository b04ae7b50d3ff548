"""Which kinds a test runs on."""

import pytest

from tests.heater import KINDS

every_kind = pytest.mark.parametrize("kind", KINDS)
both_learners = pytest.mark.parametrize("kind", ["auto", "combine"])
"""The papers' kinds are one learner, and differ only in their search."""
