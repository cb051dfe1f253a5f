"""What the dashboard is sent every second."""

import asyncio
from typing import Any

from streams.events.schema import REASONS
from streams.events.times import format_time
from streams.http.api import trends
from streams.http.view.quality import SESSIONS_OF_EACH_KIND
from streams.http.view.view import View

_SESSIONS_SHOWN, _ITEMS_SHOWN = 10, 20


async def overview(view: View) -> dict[str, Any]:
    head = {"source": view.source, "simulated": view.simulated, "starting": view.starting}
    if view.starting:
        return head
    likeliest = await asyncio.to_thread(view.visits.likeliest, _SESSIONS_SHOWN)
    activity, progress, outcomes = view.activity, view.activity.progress, view.quality.outcomes
    return head | {
        "clock": format_time(progress.clock_us) if progress.clock_us >= 0 else None,
        "timezone": progress.timezone,
        "scoring": progress.scoring,
        "finished": progress.finished,
        "takes_posts": view.takes_posts,
        "model": progress.model,
        "events": progress.events,
        "rates": list(activity.rates),
        "open_sessions": view.open_sessions,
        "buy_rate": sum(outcomes) / len(outcomes) if outcomes else progress.buy_rate or None,
        "buy_rate_sessions": len(outcomes),
        "lag": activity.lag,
        "rejected": progress.rejected,
        "reasons": {reason: REASONS.get(reason) for reason in progress.rejected},
        "skipped": progress.skipped,
        "rejections": list(activity.rejections),
        "likeliest": [
            {
                "latest": visit.latest,
                "title": view.items.entry(visit.latest.item).title,
                "scores": [round(score.score, 3) for score in visit.scores],
            }
            for visit in likeliest
        ],
        "trending": trends(view, *view.trending.latest(), _ITEMS_SHOWN),
        "periods": list(view.quality.periods),
        "sessions_in_a_period": SESSIONS_OF_EACH_KIND,
        "calibration": view.quality.calibration(),
    }
