"""How many seconds an account waits for its next refresh."""

import random
import time

from toolbay.domain.times import DAY
from toolbay.settings import Settings

_FIRST_RETRY_SECONDS = 300
_LONGEST_WAIT_SECONDS = DAY
_UNUSED_SLOWDOWN = 8
CLOCK_SKEW_SECONDS = 300


def after_success(settings: Settings, *, in_use: bool) -> float:
    interval = 60 * settings.refresh_minutes
    return _capped(interval, interval if in_use else interval * _UNUSED_SLOWDOWN)


def after_failure(settings: Settings, earlier_failures: int) -> float:
    interval = 60 * settings.refresh_minutes
    return _capped(interval, min(interval, _FIRST_RETRY_SECONDS) * 2 ** min(earlier_failures, 30))


def latest_possible_due(settings: Settings) -> float:
    """A refresh that is due later was scheduled while the clock was ahead, and counts as due now."""
    return time.time() + max(60 * settings.refresh_minutes, _LONGEST_WAIT_SECONDS) + CLOCK_SKEW_SECONDS


def _capped(interval: float, wanted: float) -> float:
    """With a little jitter, so that accounts that were added together drift apart."""
    return min(wanted, max(interval, _LONGEST_WAIT_SECONDS)) * random.uniform(0.9, 1)
