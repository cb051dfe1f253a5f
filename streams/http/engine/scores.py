"""Scores for the server, with what only an engine knows of them: their features, and the sessions of an earlier run."""

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.purchase_features import CARTS, CLICKS_SINCE_CART
from state.columns import BUY, CART, CLICK, numbers_of
from streams.engine.pipeline import Pipeline
from streams.engine.scores import Unscored
from streams.events.messages import encode_records
from streams.http.engine.link import Link


def publish_scores(unscored: Unscored, scores: list[bytes], link: Link) -> None:
    link.publish("scores", scores)
    browsing = np.flatnonzero(~unscored.purchased_before & (numbers_of(unscored.events["type"]) != BUY))
    latest = dict(zip(unscored.events["session"].take(browsing).to_pylist(), browsing.tolist(), strict=True))
    link.publish("features", list(map(bytes, unscored.features[list(latest.values())])), list(latest))


def publish_open_sessions(pipeline: Pipeline, link: Link) -> None:
    """A state keeps no scores, so each session's last event is scored again, by the present model."""
    table = pipeline.sessions.table
    sessions = table.slots[table.slots["serial"] != 0]
    sessions = sessions[np.argsort(sessions["end"], kind="stable")]
    rows = table.last_rows(sessions["slot"])
    has_just_carted = (rows[:, CARTS] > 0) & (rows[:, CLICKS_SINCE_CART] == 0)
    types = np.select([sessions["purchased"], has_just_carted], [BUY, CART], CLICK)
    ids, items = (
        table.ids.texts(sessions["id"]),
        pc.if_else(types == CLICK, table.items.texts(sessions["last_item"]), None),
    )
    events = pa.table({"session": ids, "time": sessions["end"], "type": types, "item": items})
    users, none_before = table.users.texts(sessions["user"]), np.zeros(len(sessions), np.bool_)
    unscored = Unscored(events, users, sessions["clicks"], none_before, rows, pipeline.learning.knowledge)
    publish_scores(unscored, encode_records(unscored.scores()), link)
    link.publish("trails", list(map(msgspec.json.encode, table.trails(sessions).to_pylist())), ids.to_pylist())
