"""Noticing that buys keep arriving after their sessions have closed."""

from streams.kafka.blocks import BuyLag
from streams.settings import MINUTE_US, format_duration

_RECENT_BUYS = 1000
_SERIOUS_SHARE, _SERIOUS_COUNT = 0.1, 5
_ADVICE_STEP_US = 15 * MINUTE_US


def updated(recent: BuyLag, news: BuyLag) -> BuyLag:
    """Older buys fade as new ones come, so a cure shows after a few thousand."""
    kept = 0.5 ** (news.buys / _RECENT_BUYS)
    missed = recent.missed * kept + news.missed
    worst_us = max(recent.worst_us, news.worst_us) if missed >= 1 else 0
    return BuyLag(recent.buys * kept + news.buys, missed, worst_us)


def is_serious(lag: BuyLag) -> bool:
    return lag.missed >= max(_SERIOUS_COUNT, _SERIOUS_SHARE * lag.buys)


def advice(lag: BuyLag) -> str:
    """
    >>> advice(BuyLag(buys=200, missed=90, worst_us=58 * MINUTE_US))
    '45% of recent buys came after their session had closed, so training is on hold. Set --buy-delay 75m.'
    """
    delay_us = (lag.worst_us * 11 // 10 // _ADVICE_STEP_US + 1) * _ADVICE_STEP_US
    return (
        f"{lag.missed / lag.buys:.0%} of recent buys came after their session had closed, so training is on hold. "
        f"Set --buy-delay {format_duration(delay_us)}."
    )
