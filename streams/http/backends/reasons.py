"""A session's reasons on Kafka, where no features are published: its events are run through a stage again."""

import pyarrow as pa

from state.columns import TYPE_NAMES
from state.packing import unpack
from streams.engine.knowledge import Knowledge, Outlook, StoredModel
from streams.engine.learning_stage import STATISTICS_PREFIX
from streams.engine.session_stage import SessionStage
from streams.events.schema import EVENTS
from streams.explanation import Explanation, explain_row
from streams.http.view.visits import Visit
from streams.kafka.board import DEPLOYMENT, MODEL, OUTLOOK, Board
from streams.kafka.deployment import Deployment
from streams.settings import SECOND_US, Settings, parse_duration


def explain_again(visit: Visit, board: Board) -> Explanation | None:
    """A score record has no category or price, so those come out as if the events had none."""
    deployment, outlook = board.get(DEPLOYMENT, Deployment), board.get(OUTLOOK, Outlook)
    events = [
        {
            "session": s.session,
            "time": round(s.time.timestamp() * SECOND_US),
            "type": TYPE_NAMES.index(s.type),
            "item": s.item,
        }
        for s in visit.scores
        if s.score < 1
    ]
    if not (deployment and outlook and events):
        return None
    settings = Settings(
        gap_us=parse_duration(deployment.counting["--gap"]), max_viewed=int(deployment.counting["--max-viewed"])
    )
    knowledge, stage = Knowledge(outlook, board.get(MODEL, StoredModel)), SessionStage(settings, {})
    stage.use(knowledge, *(unpack(chunk) for key in board.keys(STATISTICS_PREFIX) if (chunk := board.get(key, bytes))))
    unscored = stage.accept(pa.Table.from_pylist(events, EVENTS)).unscored
    return explain_row(visit.latest.session, 0, unscored.features[-1], knowledge) if unscored else None
