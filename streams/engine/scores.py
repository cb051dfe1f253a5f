"""Score records. Making them changes no state, so a driver may do it on another thread."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.columns import BUY, TEXT, TYPE_NAMES, numbers_of
from streams.engine.knowledge import Knowledge
from streams.engine.records import SCORES, table_of
from streams.events.times import TIME

_TYPE_NAMES = pa.array(TYPE_NAMES, TEXT)


class Unscored(NamedTuple):
    """Events, each with its session as it stood then."""

    events: pa.Table
    users: pa.Array
    clicks: Array
    purchased_before: Array
    features: Array
    knowledge: Knowledge

    @property
    def has_record(self) -> Array:
        """Each click and cart has one, and each session's first buy."""
        return np.asarray(~(self.purchased_before & (numbers_of(self.events["type"]) == BUY)))

    def scores(self) -> pa.Table:
        events, model = self.events, self.knowledge.model
        types = numbers_of(events["type"])
        scores, likely = self.knowledge.score_clicks(self.features)
        certain = self.purchased_before | (types == BUY)
        records = table_of(
            SCORES,
            session=events["session"],
            user=self.users,
            time=events["time"].cast(TIME),
            type=_TYPE_NAMES.take(types),
            item=events["item"],
            clicks=self.clicks,
            score=np.where(certain, np.float32(1), scores),
            likely=likely | certain,
            model=np.full(len(events), model.version if model else 0, np.int32),
        )
        return records.filter(self.has_record)
