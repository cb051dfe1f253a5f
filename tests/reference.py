"""The rules of counting and listing in plain Python, sharing no code with the engine. Times are in microseconds."""

import math
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import combinations
from typing import NamedTuple
from zoneinfo import ZoneInfo

from scipy import optimize, stats

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TYPES = ("click", "cart", "buy")


class Event(NamedTuple):
    session: str
    time: int
    item: str | None = None
    type: str = "click"
    user: str | None = None
    category: str | None = None


class Session(NamedTuple):
    session: str
    start: int
    end: int
    user: str | None
    clicks: int
    items: list
    carted: list
    bought: list
    purchased: bool
    oversized: bool


class Counted(NamedTuple):
    sessions: list  # sorted
    pairs: dict  # (kind, item, other): count
    popularity: dict  # (day, item): sessions
    expired: int
    rejected: list  # (event, reason), sorted


def microseconds(moment):
    return (moment - EPOCH) // timedelta(microseconds=1)


def day_of(time, settings):
    return (EPOCH + timedelta(microseconds=time)).astimezone(ZoneInfo(settings.timezone)).date()


def in_replay_order(events):
    return sorted(events, key=lambda event: (event.time, TYPES.index(event.type), event.session, event.item or ""))


def admit(events, settings, wall=math.inf, live=False):
    """One source's accepted events, each with the clock after it; its rejected ones; and its clock at the end."""
    clock, accepted, rejected, waiting = -math.inf, [], [], []

    def clock_with(event):
        """Only an event that is accepted moves the clock there: a stray changes nothing."""
        if accepted and (previous := accepted[-1][0]).session != event.session:
            return max(clock, min(previous.time, event.time, wall))
        return clock

    for event in events:
        is_jump = accepted and event.time > accepted[-1][0].time + settings.max_jump_us
        if event.time > wall + HOUR and (live or is_jump):
            rejected.append((event, "stray"))
            continue
        if waiting and event.session != waiting[0].session:
            if event.time > clock_with(waiting[0]) + settings.max_jump_us:
                clock = clock_with(waiting[0])
                accepted += [(held, clock) for held in waiting]
            else:
                rejected += [(held, "stray") for held in waiting]
            waiting = []
        if event.time < clock - settings.gap_us - settings.grace_us:
            rejected.append((event, "late"))
        elif clock_with(event) > -math.inf and event.time > clock_with(event) + settings.max_jump_us:
            waiting.append(event)
        else:
            clock = clock_with(event)
            accepted.append((event, clock))
    return accepted, rejected + [(held, "stray") for held in waiting], clock


def visits(events, settings):
    """The events of each session, in time order."""
    found = []
    for event in sorted(events, key=lambda event: (event.session, event.time)):
        if found and found[-1][-1].session == event.session and event.time - found[-1][-1].time <= settings.gap_us:
            found[-1].append(event)
        else:
            found.append([event])
    return found


def count(events, settings, wall=math.inf, live=False):
    """What one source's events, in their order of arrival, add up to once every session has closed."""
    accepted, rejected, clock = admit(events, settings, wall, live)
    return count_accepted([event for event, _ in accepted], settings, clock)._replace(rejected=by_text(rejected))


def count_accepted(events, settings, clock=-math.inf):
    sessions, pairs, popularity = [], Counter(), Counter()
    for visit in visits(events, settings):
        start, end = visit[0].time, visit[-1].time
        clicked, carted, bought = (_distinct_items(visit, event_type) for event_type in TYPES)
        counts_viewed = len(clicked) <= settings.max_viewed and end - start <= DAY
        counts_bought = len(bought) <= settings.max_bought and end - start <= DAY
        clicks = [event for event in visit if event.type == "click"]
        if counts_viewed:
            popularity.update({(day_of(click.time, settings), click.item) for click in clicks if click.item})
        for kind, basket in (("viewed", clicked * counts_viewed), ("bought", bought * counts_bought)):
            pairs.update((day_of(end, settings), kind, *pair) for pair in combinations(sorted(basket), 2))
        _, user = max(((event.time, event.user) for event in visit if event.user), default=(None, None))
        kept = clicked[: settings.max_viewed], carted[: settings.max_bought], bought[: settings.max_bought]
        purchased, oversized = any(event.type == "buy" for event in visit), not (counts_viewed and counts_bought)
        sessions.append(Session(visit[0].session, start, end, user, len(clicks), *kept, purchased, oversized))

    expired = 0
    if settings.window_days and clock > -math.inf:
        first_day = day_of(clock, settings) - timedelta(settings.window_days - 1)
        expired = sum(table.pop(key) for table in (pairs, popularity) for key in list(table) if key[0] < first_day)
    totals = Counter()
    for (_, *pair), sessions_with_both in pairs.items():
        totals[tuple(pair)] += sessions_with_both
    return Counted(sessions, dict(totals), dict(popularity), expired, [])


def fit(counts, cutoff=1):
    """The logarithmic series for one item's pair counts, its test, and the lowest count that is beyond chance."""
    n, observed = len(counts), Counter(counts)
    record = {"n": n, "w": None, "q": None, "chi2": None, "fit": "too_few", "threshold": None}
    if n < 10 or len(observed) == 1:
        return record
    w = sum(sorted(counts)[: n - n // 40]) / (n - n // 40)
    if w == 1:
        return record | {"w": w, "fit": "no_repeats"}
    q = optimize.brentq(lambda q: -q / ((1 - q) * math.log1p(-q)) - w, 1e-12, 1 - 1e-12, xtol=1e-15)
    record |= {"w": w, "q": q, "fit": "untested"}

    def expected(r):
        return -n * q**r / (r * math.log1p(-q))

    def expected_from(r):
        return n - sum(map(expected, range(1, r)))

    def observed_from(r):
        return sum(count >= r for count in counts)

    starts, r = [1], 2
    while expected_from(r) >= 5:
        if expected_from(starts[-1]) - expected_from(r) >= 5:
            starts.append(r)
        r += 1
    if len(starts) >= 3:
        cells = [_differences([*map(tail, starts), 0]) for tail in (observed_from, expected_from)]
        chi2, p_value = stats.chisquare(*cells, ddof=1)
        record |= {"chi2": float(chi2), "fit": "fits" if p_value >= 0.01 else "rejected"}

    for r in sorted(observed.keys() - {1}, reverse=True):
        seen = observed_from(r) if cutoff == 3 else observed[r]
        if seen <= (expected(r) if cutoff == 2 else expected_from(r)):
            break
        record["threshold"] = r
    return record


def recommendations(pairs, settings):
    """The record of each (kind, item), without its time."""
    neighbours = defaultdict(dict)
    for (kind, item, other), together in pairs.items():
        neighbours[kind, item][other] = neighbours[kind, other][item] = together
    records = {}
    for (kind, item), counts in neighbours.items():
        record = fit(list(counts.values()), settings.cutoff)
        listed = record["threshold"] and (record["fit"] == "fits" or not settings.strict)
        ranked = sorted(counts, key=lambda other: (-counts[other], other)) if listed else []
        items = [{"item": other, "count": counts[other]} for other in ranked if counts[other] >= record["threshold"]]
        records[kind, item] = {"item": item, "kind": kind, **record, "items": items[: settings.list_size]}
    return records


def by_text(values):
    """An order for values that may hold None."""
    return sorted(values, key=repr)


def _distinct_items(visit, event_type):
    in_order = sorted((event.time, event.item) for event in visit if event.type == event_type and event.item)
    return list(dict.fromkeys(item for _, item in in_order))


def _differences(tails):
    return [tails[place] - tails[place + 1] for place in range(len(tails) - 1)]
