"""An item stage's clock, and how far its window has moved."""

from typing import Self

import msgspec

from streams.engine.clock import NEVER
from streams.errors import InputError

CALENDAR_KEY = "calendar"


class Calendar(msgspec.Struct):
    clock_us: int = NEVER
    window_days: int | None = None
    first_day: int = 0
    expired: int = 0

    @classmethod
    def load(cls, saved: bytes | None) -> Self:
        return msgspec.json.decode(saved or b"{}", type=cls)

    def set_window(self, window_days: int | None) -> None:
        before = self.window_days
        if self.expired and before is not None and (window_days is None or window_days > before):
            raise InputError(
                f"This state has dropped what lay outside its window of {before} days, so the window cannot grow. "
                f"Pass --window {before}d or less, or count the history again into a new state."
            )
        if window_days != before and not self.expired:
            self.first_day = 0
        self.window_days = window_days
