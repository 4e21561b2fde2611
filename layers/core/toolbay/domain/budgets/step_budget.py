"""A limit on the work that untrusted input can cause."""

import time

_STEPS_BETWEEN_CLOCK_READS = 250
_MOST_SECONDS_PER_STEP = 3e-6


class OverBudget(Exception):
    """The work would take more steps than it was given."""


class StepBudget:
    """A step is at most about a microsecond of work. Counting steps gives the same outcome on any machine.

    A count is only an estimate of what a library does, so work also ends once it has had several times the
    processor time that the whole budget stands for.
    """

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.spent = 0
        self._next_clock_read = _STEPS_BETWEEN_CLOCK_READS
        self._deadline: float | None = None

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.steps or (self.spent > self._next_clock_read and self._is_late()):
            raise OverBudget

    def _is_late(self) -> bool:
        now = time.thread_time()
        self._next_clock_read = self.spent + _STEPS_BETWEEN_CLOCK_READS
        if self._deadline is None:
            self._deadline = now + self.steps * _MOST_SECONDS_PER_STEP
        return now > self._deadline
