"""The files of `--out`. Each appears whole or not at all."""

import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

import pyarrow as pa
import pyarrow.parquet as pq

from streams.engine.item_stage import ItemStage
from streams.engine.records import PAIRS, POPULARITY, RECOMMENDATIONS, SCORES, SESSIONS
from streams.engine.table_records import TableRecords
from streams.events.schema import REJECTED
from streams.files import naming, replacing
from streams.replay.ledger import Lineage
from streams.replay.spool import Spool, sync_path

_FINGERPRINT = "clickwake.replay"
_TABLES = ("scores", "sessions", "rejected", "pairs", "popularity", "recommendations")
FILE_NAMES = (*(f"{name}.parquet" for name in _TABLES), "summary.json")


class OutFolder:
    def __init__(self, directory: Path, *, durable: bool) -> None:
        self.directory, self._durable = directory, durable
        directory.mkdir(parents=True, exist_ok=True)
        # A folder that cannot be written should stop a replay before its work, not after.
        with naming(directory):
            TemporaryFile(dir=directory).close()

    def write_records(self, spool: Spool, items: ItemStage, lineage: Lineage, *, scored: bool) -> None:
        streams = {"sessions": SESSIONS, "rejected": REJECTED} | ({"scores": SCORES} if scored else {})
        if not scored:
            (self.directory / "scores.parquet").unlink(missing_ok=True)
        tables = TableRecords(items)
        with ThreadPoolExecutor(2) as threads:
            writing = [threads.submit(self._extend, name, streams[name], spool, lineage) for name in streams]
            writing.append(threads.submit(self._write, "pairs", PAIRS, tables.pairs()))
            writing.append(threads.submit(self._write, "popularity", POPULARITY, tables.popularity()))
            self._write("recommendations", RECOMMENDATIONS, tables.recommendations())
            for future in writing:
                future.result()

    def write_summary(self, summary: dict[str, object]) -> None:
        with self._replacing("summary.json") as path:
            path.write_text(json.dumps(summary, indent=2) + "\n")

    def _extend(self, name: str, schema: pa.Schema, spool: Spool, lineage: Lineage) -> None:
        """Continue the file if an earlier replay into this state wrote it, and replace it otherwise."""
        path, earlier = self.directory / f"{name}.parquet", iter(())
        if lineage.earlier and path.exists():
            written_by = _fingerprint_of(path)
            # Repeating an old replay makes no records, and must not wipe the ones that it made the first time.
            if written_by == lineage.current or {written_by, lineage.current} <= set(lineage.earlier):
                return
            if written_by in lineage.earlier:
                earlier = _row_groups(path, schema)
        self._write(name, schema, chain(earlier, spool.read(name)), lineage.current)

    def _write(self, name: str, schema: pa.Schema, tables: Iterable[pa.Table], fingerprint: str = "") -> None:
        repetitive = ["type", "kind", "fit", "reason", "source", "detail", "day", "clicks", "model", "count"]
        times = {field.name: "DELTA_BINARY_PACKED" for field in schema if pa.types.is_timestamp(field.type)}
        with (
            self._replacing(f"{name}.parquet") as path,
            pq.ParquetWriter(
                path,
                schema,
                use_dictionary=repetitive,
                column_encoding=times,
                write_statistics=list(times),
                store_schema=False,
            ) as writer,
        ):
            for table in tables:
                writer.write_table(table)
            if fingerprint:
                writer.add_key_value_metadata({_FINGERPRINT: fingerprint})

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        with replacing(self.directory / name) as partial:
            yield partial
            if self._durable:
                sync_path(partial)


def _fingerprint_of(path: Path) -> str:
    try:
        return str((pq.read_metadata(path).metadata or {}).get(_FINGERPRINT.encode(), b"").decode())
    except pa.ArrowInvalid:
        return ""


def _row_groups(path: Path, schema: pa.Schema) -> Iterator[pa.Table]:
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group).cast(schema)
