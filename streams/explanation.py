"""Why a session scores as it does: the features that move its score the most."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc

from models.kernels import Array
from models.purchase_features import FEATURES, MEANINGS
from state.columns import BUY, numbers_of
from state.sessions.saving import record_of, session_id_of
from state.store import Store
from streams.engine.clock import FOREVER
from streams.engine.knowledge import Knowledge
from streams.engine.learning_stage import saved_knowledge
from streams.engine.pipeline import LEARNING_PREFIX, SESSIONS_PREFIX, Pipeline
from streams.engine.session_stage import OPEN_PREFIX
from streams.errors import InputError
from streams.events.times import format_time
from streams.logs.timeline import Timeline
from streams.lookup import worker_prefix
from streams.settings import Settings
from streams.state_keys import EXPLAINING_KEY, REPLAY_PREFIX

REASONS_SHOWN = 5
_BATCH_EVENTS = 65_536

Explanation = dict[str, Any]


def explain_row(session: str, time_us: int, features: Array, knowledge: Knowledge) -> Explanation:
    """A reason's `odds` is the factor by which its feature multiplies the odds of a buy, against an average click."""
    scores, likely = knowledge.score_clicks(features[None])
    reasons = []
    if knowledge.model:
        effects = knowledge.model.click.contributions(features[None])[0]
        reasons = [
            {
                "feature": FEATURES[place],
                "meaning": MEANINGS[FEATURES[place]],
                "value": float(features[place]),
                "odds": float(np.exp(effects[place])),
            }
            for place in np.argsort(-np.abs(effects), kind="stable")[:REASONS_SHOWN]
            if effects[place]
        ]
    return {
        "session": session,
        "time": format_time(time_us),
        "score": float(scores[0]),
        "likely": bool(likely[0]),
        "model": knowledge.model.version if knowledge.model else 0,
        "reasons": reasons,
    }


def explain_open_session(session: str, state: Path) -> Explanation:
    """Its last event before any buy, by the state's present model."""
    with Store(state, read_only=True) as store:
        if prefix := worker_prefix(store, "sessions", session):
            packed = store.get(prefix + EXPLAINING_KEY)
            knowledge = msgspec.msgpack.decode(packed, type=Knowledge) if packed else Knowledge()
        else:
            prefix = REPLAY_PREFIX + SESSIONS_PREFIX
            knowledge = saved_knowledge(lambda key: store.get(REPLAY_PREFIX + LEARNING_PREFIX + key))
        values = [value for _, value in store.scan(prefix + OPEN_PREFIX) if session_id_of(value) == session]
    if not (scored := [(record, row) for record, row in map(record_of, values) if record["scored"]]):
        raise InputError(
            f"{state} has no open, scored session {session}. For a closed one, name its log files instead."
        )
    latest, last_row = max(scored, key=lambda both: int(both[0]["end"]))
    return explain_row(session, int(latest["scored_time"]), last_row, knowledge)


def explain_from_logs(session: str, timeline: Timeline, settings: Settings) -> list[Explanation]:
    """Each of its events before any buy, by the model that scored it in a replay of these logs."""
    left = sum(pc.sum(pc.equal(log.events["session"], session)).as_py() or 0 for log in timeline.logs)
    pipeline, found = Pipeline(settings, {}), []
    for events in timeline.batches(_BATCH_EVENTS):
        if not left:
            break
        left -= pc.sum(pc.equal(events["session"], session)).as_py()
        for unscored in pipeline.feed(events, FOREVER).unscored:
            is_wanted = numbers_of(pc.equal(unscored.events["session"], session)) & ~unscored.purchased_before
            for row in np.flatnonzero(is_wanted & (numbers_of(unscored.events["type"]) != BUY)):
                time_us = unscored.events["time"][row].as_py()
                found.append(explain_row(session, time_us, unscored.features[row], unscored.knowledge))
        pipeline.forget_delta()
    if not found:
        raise InputError(f"The logs have no click or cart event of the session {session} before a buy.")
    return found
