"""From samples to the next model. Running a training changes no state, so a driver may do it on another thread."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from models.kernels import Array
from models.purchase_features import WIDTH
from models.purchase_model import Cases, challenge
from state.columns import numbers_of, one_chunk
from streams.engine.knowledge import StoredModel

MIN_OF_EACH_LABEL = 20
# Long sessions must not drown the others: in calibration only a crawler's would, in training any long one's.
_MOST_EVENTS_MEASURED, _MOST_EVENTS_TRAINED = 50, 8
_EVENTS_OF_A_SESSION = 4
_HELD_OUT_ONE_IN = 8


class Training(NamedTuple):
    samples: pa.Table
    unseen: int  # how many of the latest samples came after the last training
    learner: str
    champion: StoredModel | None
    clock_us: int

    def is_possible(self) -> bool:
        held_out, purchased = self._held_out(), numbers_of(self.samples["purchased"])
        parts = ((purchased[~held_out], MIN_OF_EACH_LABEL), (purchased[held_out], MIN_OF_EACH_LABEL // 5))
        return all(fewest <= labels.sum() <= len(labels) - fewest for labels, fewest in parts)

    def run(self) -> StoredModel:
        """The champion itself, unless the challenger wins at one of the two tasks."""
        held_out, old = self._held_out(), self.champion
        training, unseen = self.samples.filter(~held_out), self.samples.filter(held_out)
        old_click, old_final = (old.click, old.final) if old else (None, None)
        with ThreadPoolExecutor(1) as thread:
            finishing = thread.submit(challenge, old_final, self.learner, final_cases(training), final_cases(unseen))
            click = challenge(old_click, self.learner, click_cases(training, _MOST_EVENTS_TRAINED), click_cases(unseen))
            final = finishing.result()
        if old and click is old_click and final is old_final:
            return old
        return StoredModel(old.version + 1 if old else 1, self.clock_us, click, final)

    def _held_out(self) -> Array:
        """Spread over the unseen samples, so that the challenger learns from the latest hours too."""
        from_end = np.arange(len(self.samples))[::-1]
        return np.asarray((from_end < self.unseen) & (from_end % _HELD_OUT_ONE_IN == 0))


def final_cases(samples: pa.Table) -> Cases:
    return Cases(_rows(samples["last_row"]), numbers_of(samples["purchased"]), numbers_of(samples["weight"]))


def click_cases(samples: pa.Table, most_events: int = _MOST_EVENTS_MEASURED) -> Cases:
    """A session's last row stands for itself, and its earlier ones share the weight of all the others."""
    last, lists = final_cases(samples), one_chunk(samples["earlier_rows"])
    owners = numbers_of(lists.value_parent_indices())
    others = np.minimum(numbers_of(samples["scored"]), most_events) - 1
    shares = last.weights * others / np.maximum(numbers_of(lists.value_lengths()), 1)
    earlier = Cases(_rows(lists.flatten()), last.bought[owners], shares[owners])
    features, bought, weights = map(np.concatenate, zip(last, earlier, strict=True))
    # The events of one session share a label, so together they are about one session's worth of evidence.
    return Cases(features, bought, weights / _EVENTS_OF_A_SESSION)


def _rows(column: pa.Array | pa.ChunkedArray) -> Array:
    return numbers_of(one_chunk(column).flatten()).reshape(-1, WIDTH)
