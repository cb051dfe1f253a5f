"""When visitors arrive."""

import numpy as np

from models.shop.arrays import Floats, Ints

DAY_MS = 86_400_000

# Relative traffic by hour (UTC) and from Monday to Sunday: quiet nights, an evening peak and a busy Sunday.
HOURLY = np.array([1, 1, 1, 1, 3, 6, 9, 12, 13, 14, 14, 14, 13, 12, 12, 13, 14, 16, 19, 20, 15, 8, 4, 2])
WEEKDAY = np.array([1.1, 1.0, 1.0, 1.0, 0.8, 0.8, 1.3])

_SHARE_BY_HOUR = np.concatenate([[0], np.cumsum(HOURLY)]) / HOURLY.sum()


def time_of_day_ms(traffic_share: Floats) -> Ints:
    """The times by which these shares of a day's visitors have arrived.

    >>> (time_of_day_ms(np.array([0, 0.5, 1])) // 3_600_000).tolist()
    [0, 14, 24]
    """
    return np.interp(traffic_share, _SHARE_BY_HOUR, np.linspace(0, DAY_MS, 25)).astype(np.int64)
