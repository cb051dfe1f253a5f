"""The one global stage: closed sessions in; item statistics, purchase models and their calibration out."""

from collections.abc import Callable

import msgspec
import numpy as np
import pyarrow as pa

from models.calibration import Drift
from models.item_statistics import STATISTICS, Outcomes, count_outcomes
from models.kernels import Array
from state.columns import numbers_of, one_chunk
from state.ids import IdTable
from state.item_statistics import StatisticsTable
from state.packing import Delta, Saved, prefixed, under
from state.row_log import RowLog
from state.row_queue import RowQueue
from streams.engine.knowledge import Knowledge, Outlook, StoredModel
from streams.engine.records import OUTCOMES, SAMPLES
from streams.engine.training import Training, click_cases, final_cases
from streams.settings import DAY_US

# A model is trained on the latest samples, up to this many, or as many as hold this many buyers.
SAMPLE_SIZE, SAMPLE_BUYERS = 80_000, 6000
# Once that many sessions have closed, those without a buy are sampled down to a few for each buyer.
_NON_BUYERS_FOR_A_BUYER, _MOST_THINNING = 4, 16
# A model has aged after this long, if this many times its sample has come since. So training costs a bounded time
# an event, however dense or sparse the log.
_AGED = ((DAY_US, 4.0), (7 * DAY_US, 0.25))
_DRIFT_SAMPLES = 256  # at a refresh; more would cost time and only make the offset jumpier
STATISTICS_PREFIX = "statistics/"
_SAMPLES_PREFIX, _OUTCOMES_PREFIX, _PROGRESS_KEY, _MODEL_KEY = "samples/", "outcomes/", "progress", "model"


class _Progress(msgspec.Struct):
    outlook: Outlook = Outlook()
    sessions: int = 0
    buy_sessions: int = 0
    samples: int = 0
    samples_at_refresh: int = 0
    samples_at_training: int = 0
    training_at_us: int = 0
    trained_on: int = 0
    had_enough_buyers: bool = False


def saved_knowledge(read: Callable[[str], bytes | None]) -> Knowledge:
    """Without loading the samples or the item statistics."""
    progress, model = read(_PROGRESS_KEY), read(_MODEL_KEY)
    return Knowledge(
        msgspec.msgpack.decode(progress, type=_Progress).outlook if progress else Outlook(),
        msgspec.msgpack.decode(model, type=StoredModel) if model else None,
    )


class LearningStage:
    """What it is given counts only from the next `refresh`, so a driver decides when scores change."""

    def __init__(self, learner: str, saved: Saved) -> None:
        self._learner = learner
        self._progress = msgspec.msgpack.decode(saved.get(_PROGRESS_KEY, b"\x80"), type=_Progress)
        self.model = saved_knowledge(saved.get).model
        self._samples = RowQueue(SAMPLES, under(_SAMPLES_PREFIX, saved))
        self._outcomes = RowQueue(OUTCOMES, under(_OUTCOMES_PREFIX, saved))
        self._statistics = StatisticsTable(IdTable())
        self._statistics_log = RowLog(self._statistics, under(STATISTICS_PREFIX, saved))
        self._saved_model, self._saved_progress = self.model, msgspec.msgpack.encode(self._progress)

    @property
    def knowledge(self) -> Knowledge:
        return Knowledge(self._progress.outlook, self.model)

    def all_statistics(self) -> pa.Table:
        return self._statistics.rows(np.flatnonzero(self._statistics.records["time"]))

    def add(self, outcomes: pa.Table, samples: pa.Table) -> None:
        self._outcomes.append(outcomes)
        self._samples.append(samples)
        self._progress.samples += len(samples)
        self._samples.keep(self._sample_limit())

    def forget_samples(self) -> None:
        self._outcomes.keep(0)
        self._samples.keep(0)

    def refresh(self, popular: list[str]) -> pa.Table:
        """Learn from the sessions added since the last refresh. Returns the item statistics that changed."""
        progress, outlook = self._progress, self._progress.outlook
        shop = np.frombuffer(bytearray(outlook.shop), STATISTICS)
        changed = self._count(self._outcomes.latest(len(self._outcomes)), shop)
        self._outcomes.keep(0)
        click_drift, final_drift = outlook.click_drift, outlook.final_drift
        new_samples = min(progress.samples - progress.samples_at_refresh, _DRIFT_SAMPLES)
        if self.model and len(news := self._samples.latest(new_samples)):
            click, final = click_cases(news), final_cases(news)
            click_drift = click_drift.after(self.model.click.log_odds(click.features), click.bought, click.weights)
            final_drift = final_drift.after(self.model.final.log_odds(final.features), final.bought, final.weights)
        progress.samples_at_refresh = progress.samples
        buy_rate = progress.buy_sessions / max(progress.sessions, 1)
        progress.outlook = Outlook(buy_rate, shop.tobytes(), popular, click_drift, final_drift, self._thinning())
        return self._statistics.rows(changed)

    def training_due(self, clock_us: int, *, regardless: bool = False) -> Training | None:
        """Retrain when the samples have doubled, or the model has aged."""
        progress = self._progress
        known, age_us = progress.trained_on, clock_us - progress.training_at_us
        new = progress.samples - progress.samples_at_training
        has_grown = known == progress.samples_at_training and new >= known
        has_aged = any(age_us >= after_us and new >= share * known for after_us, share in _AGED)
        if not (new and progress.buy_sessions and (regardless or has_grown or has_aged)):
            return None
        samples = self._samples.latest(self._sample_limit())
        buyers = np.flatnonzero(numbers_of(samples["purchased"]))
        samples = samples.slice(buyers[-SAMPLE_BUYERS] if len(buyers) > SAMPLE_BUYERS else 0)
        training = Training(samples, new, self._learner, self.model, clock_us)
        if not training.is_possible():
            return None
        progress.samples_at_training, progress.training_at_us = progress.samples, clock_us
        progress.trained_on, progress.had_enough_buyers = len(samples), len(buyers) >= SAMPLE_BUYERS
        return training

    def install(self, model: StoredModel) -> None:
        """A new model has just been calibrated, so it starts without drift."""
        old, outlook = self.model, self._progress.outlook
        if old:
            self._progress.outlook = msgspec.structs.replace(
                outlook,
                click_drift=outlook.click_drift if model.click is old.click else Drift(),
                final_drift=outlook.final_drift if model.final is old.final else Drift(),
            )
        self.model = model

    def take_statistics_delta(self) -> Delta:
        """The part of the delta from which, chunk by chunk in key order, others can copy the item statistics."""
        return prefixed(STATISTICS_PREFIX, self._statistics_log.take_delta(self._forget_stale_items))

    def take_delta(self) -> Delta:
        delta = {
            **prefixed(_SAMPLES_PREFIX, self._samples.take_delta()),
            **prefixed(_OUTCOMES_PREFIX, self._outcomes.take_delta()),
            **self.take_statistics_delta(),
        }
        if self.model is not self._saved_model:
            delta[_MODEL_KEY], self._saved_model = msgspec.msgpack.encode(self.model), self.model
        if (progress := msgspec.msgpack.encode(self._progress)) != self._saved_progress:
            delta[_PROGRESS_KEY] = self._saved_progress = progress
        return delta

    def _count(self, closed: pa.Table, shop: Array) -> Array:
        """Returns the codes of the items that changed."""
        purchased, ids = numbers_of(closed["purchased"]), self._statistics.ids
        self._progress.sessions += len(purchased)
        self._progress.buy_sessions += int(purchased.sum())
        clicked, bought = one_chunk(closed["items"]), one_chunk(closed["bought"])
        outcomes = Outcomes(
            numbers_of(closed["end"]),
            purchased,
            numbers_of(clicked.offsets) - clicked.offsets[0].as_py(),
            ids.intern(clicked.flatten()),
            numbers_of(bought.offsets) - bought.offsets[0].as_py(),
            ids.intern(bought.flatten()),
            numbers_of(one_chunk(closed["prices"]).flatten()),
        )
        count_outcomes(outcomes, self._statistics.records, shop)
        changed = numbers_of(pa.array(np.concatenate([outcomes.clicked, outcomes.bought])).unique())
        self._statistics_log.note_changes(changed)
        return changed

    def _forget_stale_items(self) -> Array:
        """Returns the codes of the others."""
        codes = self._statistics.forget_stale(int(np.frombuffer(self._progress.outlook.shop, STATISTICS)["time"][0]))
        self._statistics.ids.retain(codes)
        return codes

    def _sample_limit(self) -> int:
        """No more samples are held and stored than the next training is likely to use."""
        progress = self._progress
        return min(progress.trained_on * 9 // 8, SAMPLE_SIZE) if progress.had_enough_buyers else SAMPLE_SIZE

    def _thinning(self) -> int:
        progress = self._progress
        if progress.sessions < SAMPLE_SIZE:
            return 1
        wanted = _NON_BUYERS_FOR_A_BUYER * max(progress.buy_sessions, 1)
        return min(max((progress.sessions - progress.buy_sessions) // wanted, 1), _MOST_THINNING)
