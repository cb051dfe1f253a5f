"""Small logs that sit on the boundaries of the rules."""

from datetime import UTC, datetime

from hypothesis import strategies as st

from streams.settings import Settings
from tests.reference import DAY, HOUR, MINUTE, Event, microseconds

ITEMS = ["1", "10", "9", "09", "a", "é", "😀"]
# The eves of a 23-hour and a 25-hour day in Berlin, and of a missing and a repeated midnight in São Paulo.
STARTS = [microseconds(datetime(2014, *day, 21, tzinfo=UTC)) for day in ((3, 29), (10, 25), (10, 18), (2, 15))]

engine_settings = st.builds(
    Settings,
    gap_us=st.sampled_from([30 * MINUTE, 9 * HOUR]),
    grace_us=st.sampled_from([0, MINUTE, 2 * HOUR]),
    max_jump_us=st.sampled_from([30 * DAY, 2 * DAY]),
    window_days=st.sampled_from([None, 1, 2, 5]),
    max_viewed=st.sampled_from([30, 2, 3]),
    max_bought=st.sampled_from([100, 1, 2]),
    timezone=st.sampled_from(["UTC", "Europe/Berlin", "America/Sao_Paulo", "Asia/Kathmandu"]),
    counts_only=st.booleans(),
)
cuts = st.sets(st.integers(1, 60), max_size=8)


def random_log(random, settings, size):
    """Events in time order. Choices drawn one by one would leave most sessions too small to reach a limit."""
    gap, time, events = settings.gap_us, random.choice(STARTS), []
    ids = ["s", "t", "042", "42"][: random.randint(1, 4)]
    steps = [0, 1, MINUTE, gap // 3, gap // 2, gap] * random.randint(1, 6) + [gap + 1, DAY, 3 * DAY]
    for _ in range(size):
        time += random.choice(steps)
        event_type = random.choice(["click"] * 4 + ["cart", "buy", "buy"])
        item, user = random.choice([*ITEMS, None]), random.choice([None, None, "u", "v"])
        events.append(Event(random.choice(ids), time, item, event_type, user))
    return events


def delayed(random, events, most):
    """An order of arrival in which no event is more than `most` behind an earlier one."""
    return sorted(events, key=lambda event: event.time + random.choice([0, most // 2, most]))


randoms = st.randoms(use_true_random=True)
sizes = st.integers(1, 60)
