"""Each block of `clickwake` commands in the README and the manual runs as written, on a small simulated shop."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack, chdir
from pathlib import Path

import polars as pl
import pytest

from tests.commands import succeed
from tests.http.servers import Server
from tests.kafka.harness import CLICKWAKE, PATIENCE_S
from tests.test_manual import PAGES

BLOCKS = {
    f"{page.stem}-{number}": [line for line in block.splitlines() if line]
    for page in PAGES
    for number, block in enumerate(re.findall(r"```sh\n(clickwake .*?)```", page.read_text(encoding="utf-8"), re.S))
}
# The last of a repeated option counts. These make a command short, or make it end.
ADDED = {
    "simulate": ["--events", "6000", "--items", "200", "--clicks-per-day", "1200"],
    "produce": ["--speed", "1000000000"],
    "run": ["--drain", "--shards", "1"],
}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The files, ids and state that the pages name."""
    with chdir(folder := tmp_path_factory.mktemp("examples")):
        succeed("simulate", "--out", "shop.csv", *ADDED["simulate"])
        log = pl.read_csv("shop.csv", infer_schema=False)
        log = log.with_columns(
            pl.col("session").replace(log["session"][-1], "s-81"),
            pl.col("item").replace(log["item"].mode().min(), "85123A"),
        )
        is_buy, is_early = pl.col("type") == "buy", pl.col("time") < "2014-04-03"
        parts = {"shop": log, "clicks": log.filter(~is_buy), "buys": log.filter(is_buy), "history": log}
        for name, rows in (parts | {"monday": log.filter(is_early), "tuesday": log.filter(~is_early)}).items():
            rows.write_csv(f"{name}.csv")
        packed = {
            "shop": log,
            "history": log,
            "yoochoose-0": log.filter(is_early),
            "yoochoose-1": log.filter(~is_early),
        }
        for name, rows in packed.items():
            rows.write_csv(f"{name}.csv.gz", compression="gzip")
        for name, columns in (("clicks", ["category"]), ("buys", ["price", "quantity"])):
            rows = parts[name].select(pl.col("session").replace("s-81", "0"), "time", "item", *columns)
            rows.with_columns(pl.col("item").str.strip_suffix("A")).write_csv(
                f"yoochoose-{name}.dat", include_header=False
            )
        for name in ("items.csv", "products.csv"):
            Path(name).write_text("item,title\n85123A,Lantern\ntea,Tea\n")
        succeed("replay", "shop.csv", "--state", "shop-state", "--keep-open")
    return folder


def words_of(line):
    """As a shell gives them, with standard output left where it is."""
    words = shlex.split(line.partition(" > ")[0], comments=True)
    return [found for word in words for found in (sorted(map(str, Path().glob(word))) if "*" in word else [word])]


@pytest.mark.parametrize(
    "block", [pytest.param(name, marks=[pytest.mark.slow] * ("--protocol" in str(BLOCKS[name]))) for name in BLOCKS]
)
def test_the_commands_succeed(block, examples, site):
    lines = [line.replace("localhost:9092", site.broker.address) for line in BLOCKS[block]]
    makes_state = any(re.match("clickwake replay .*shop-state", line) for line in lines)
    shutil.copytree(examples, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(*["shop-state"] * makes_state))
    topics = {"PREFIX": site.topics.prefix, "CLICKS_TOPIC": site.topics.clicks, "BUYS_TOPIC": site.topics.buys}
    environment = os.environ | {f"CLICKWAKE_{name}": topic for name, topic in topics.items()}
    with ExitStack() as stack:
        servers = []
        for line in lines:
            program, command, *rest = words_of(line)
            if program == "curl":
                if not shutil.which("curl"):
                    pytest.skip("curl is not installed")
                address = servers[0].ready().address
                line = line.replace("localhost:8000", f"--fail --noproxy '*' {address}")
                assert subprocess.check_output(["sh", "-c", line], timeout=PATIENCE_S).startswith(b"{")
            elif command == "serve":
                servers.append(stack.enter_context(Server(command, *rest, env=environment)))
            elif command == "run":
                run = [*CLICKWAKE, command, *rest, *ADDED[command]]
                subprocess.run(run, env=environment, check=True, timeout=PATIENCE_S)
            else:
                succeed(command, *rest, *ADDED.get(command, []), env=environment)
        assert [server.get("/healthz").status for server in servers] == [200] * len(servers)
