"""`python -m tests.kafka.soak [FILE --buys FILE] --kills N --seed S`: exactly once under random mishaps.

A log is sent without keys to topics of 5 and 2 partitions, while up to three workers are killed, lose their state,
join and leave. The outputs must then be replay's.
"""

import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import click

from tests.broker import Broker
from tests.commands import records, succeed
from tests.kafka import logs
from tests.kafka.harness import Site

SIMULATED_EVENTS = 200_000
GUESTS = ("b", "c")
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class Soak:
    """The test broker never evicts a killed member, so the workers that get killed are static, and come back.

    A static member does not leave the group either, so the ones that leave are not static.
    """

    def __init__(self, site, chance):
        self.site, self.chance, self.tally = site, chance, Counter()
        self.static = {"a": site.start()}
        self.guests = {}

    def round(self, events, may_stay):
        site = self.site
        self._change_the_group(may_stay)
        first, *others = logs.pieces(events, 4)
        site.wait_until(lambda: all(worker.is_ready() for worker in (self.static | self.guests).values()))
        site.spread(first)
        moment = self.chance.randrange(len(others))
        for number, piece in enumerate(others):
            scored = self._scores_end()
            site.spread(piece)
            if number == moment:
                self._kill(scored)

    def drain(self):
        for guest in self.guests.values():
            guest.stop()
        self.static["a"].stop()
        self.site.drain()

    def _change_the_group(self, may_stay):
        name = self.chance.choice(GUESTS)
        if name in self.static or self.chance.random() < 0.4:
            return
        if name in self.guests:
            self.guests.pop(name).stop()
            self.tally["leaves"] += 1
        else:
            stays = may_stay and len(self.static) == 1
            (self.static if stays else self.guests)[name] = self.site.start(name=name, static=stays)
            self.tally["joins"] += 1

    def _kill(self, scored):
        name, wipe = self.chance.choice(sorted(self.static)), self.chance.random() < 0.5
        # Some time between the arrival of the input and the first sign of its scores.
        deadline = time.monotonic() + self.chance.uniform(0, 0.3)
        while time.monotonic() < deadline and self._scores_end() == scored:
            time.sleep(0.005)
        self.static[name].kill(wipe=wipe)
        self.tally.update(kills=1, wipes=wipe, busy=self._is_work_unfinished())
        self.static[name] = self.site.start(name=name)

    def _scores_end(self):
        return sum(self.site.offsets(self.site.topics.output("scores")))

    def _is_work_unfinished(self):
        """Whether a click that was sent has no committed score yet."""
        site = self.site
        clicks = sum(site.offsets(site.topics.clicks))
        return sum(b'"type":"buy"' not in m.value for m in site.messages(site.topics.output("scores"))) < clicks


def events_of(site, files):
    """In time order, as `produce` reads them."""
    with Site(site.broker, site.folder) as scratch:
        scratch.produce(*files, "--partitions", 1)
        return sorted((event for topic in scratch.topics.inputs for event in scratch.values(topic)), key=logs.time_of)


@click.command(help=__doc__)
@click.argument("file", type=FILE, required=False)
@click.option("--buys", type=FILE)
@click.option("--kills", type=click.IntRange(1), default=20)
@click.option("--seed", default=0)
def soak(file, buys, kills, seed):
    with tempfile.TemporaryDirectory() as folder, Broker() as broker, Site(broker, folder) as site:
        started, out = time.monotonic(), site.folder / "out"
        if not file:
            file = site.folder / "log.csv"
            succeed("simulate", "--out", file, "--events", SIMULATED_EVENTS, "--seed", seed)
        files = [file, *(["--buys", buys] if buys else [])]
        succeed("replay", *files, "--out", out)
        events = events_of(site, files)
        site.create_inputs(5, 2)
        run = Soak(site, random.Random(seed))
        site.wait_until(run.static["a"].is_ready)
        for number, piece in enumerate(logs.pieces(events, kills)):
            run.round(piece, may_stay=number >= kills // 3)
            click.echo(f"kill {number + 1} of {kills}, {len(run.static) + len(run.guests)} in the group", err=True)
        run.drain()
        logs.assert_like_replay(site, out)
        scores, sessions, lists = (len(records(out, name)) for name in ("scores", "sessions", "recommendations"))
        click.echo(
            "{kills} kills ({busy} with clicks still unscored, {wipes} with the state wiped), "
            "{joins} joins, {leaves} leaves.".format_map(run.tally)
        )
        click.echo(
            f"{len(events):,} events: {scores:,} scores and {sessions:,} sessions, each once, "
            f"and replay's {lists:,} lists. {time.monotonic() - started:.0f} s."
        )


if __name__ == "__main__":
    soak()
