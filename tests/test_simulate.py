import gzip
import json
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from click.testing import CliRunner

from streams.cli.simulate import simulate

SMALL_SHOP = ("--items", 2_000, "--clicks-per-day", 10_000, "--bundles", 10)
COLUMNS = ["session", "time", "type", "item", "category", "price", "quantity"]


def invoke(*args):
    return CliRunner().invoke(simulate, [str(arg) for arg in args])


def write(path, *args):
    result = invoke("--out", path, *args)
    assert result.exit_code == 0, result.output
    return path


def read(path):
    return pl.read_csv(path, infer_schema=False)


def pair_counts(log, event_type):
    baskets = log.filter(type=event_type).select("session", "item").unique()
    pairs = baskets.join(baskets, on="session").filter(pl.col("item") != pl.col("item_right"))
    return pairs.group_by("item", other="item_right").len()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    write(folder / "log.csv", "--events", 200_000, "--seed", 1, "--truth", folder / "truth.json", *SMALL_SHOP)
    return folder


@pytest.fixture(scope="module")
def log(folder):
    return read(folder / "log.csv")


@pytest.fixture(scope="module")
def truth(folder):
    return json.loads((folder / "truth.json").read_text())


@pytest.fixture(scope="module")
def default_log(tmp_path_factory):
    return read(write(tmp_path_factory.mktemp("default") / "log.csv", "--events", 400_000))


def test_rows_are_well_formed(log):
    clicks, orders = log.filter(type="click"), log.filter(pl.col("type") != "click")
    assert log.columns == COLUMNS
    assert log["time"].str.contains(r"^2014-04-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$").all()
    assert set(orders["type"]) == {"cart", "buy"}
    assert set(log["category"]) <= {"S", *map(str, range(13))}
    assert clicks["price"].null_count() == clicks["quantity"].null_count() == len(clicks)
    assert orders["price"].str.contains(r"^\d+\.\d\d$").all(ignore_nulls=False)
    assert (orders["quantity"].cast(int) >= 1).all(ignore_nulls=False)


@pytest.mark.parametrize(
    ("events", "shop"),
    [
        (1, ()),
        (150_001, ("--clicks-per-day", 100_000_000)),
        (300, ("--clicks-per-day", 1, "--items", 4)),
    ],
)
def test_log_has_exactly_the_rows_asked_for_in_time_order(tmp_path, events, shop):
    log = read(write(tmp_path / "log.csv", "--events", events, *shop))
    assert len(log) == events
    assert log["time"].is_sorted()


@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz"])
def test_seed_alone_decides_the_bytes(tmp_path, name):
    first, again, other = (
        write(tmp_path / f"{run}-{name}", "--events", 2_000, "--seed", seed, *SMALL_SHOP).read_bytes()
        for run, seed in enumerate([5, 5, 6])
    )
    assert first == again != other


def test_shorter_gzipped_log_is_the_start_of_a_longer_one(tmp_path, folder):
    shorter = write(tmp_path / "log.csv.gz", "--events", 25_000, "--seed", 1, *SMALL_SHOP).read_bytes()
    assert gzip.decompress(shorter).splitlines() == (folder / "log.csv").read_bytes().splitlines()[:25_001]


def test_log_begins_on_the_start_day(tmp_path):
    log = read(write(tmp_path / "log.csv", "--events", 10, "--start", "2020-02-29"))
    assert log["time"][0].startswith("2020-02-29T00:")


def test_defaults_have_the_shape_of_yoochoose(default_log):
    clicks = default_log.filter(type="click")
    first_day = clicks.filter(pl.col("time") < "2014-04-02")
    sessions = clicks["session"].n_unique()
    hourly = first_day["time"].str.slice(11, 2).value_counts().sort("time")["count"]
    assert len(first_day) == pytest.approx(180_000, rel=0.03)
    assert len(clicks) / sessions == pytest.approx(3.6, rel=0.03)
    assert default_log.filter(type="buy")["session"].n_unique() / sessions == pytest.approx(0.055, abs=0.01)
    assert first_day["item"].n_unique() == pytest.approx(12_800, rel=0.15)
    assert first_day["item"].value_counts()["count"].top_k(100).sum() / len(first_day) == pytest.approx(0.35, abs=0.08)
    assert hourly[19] > 10 * hourly[2]


def test_carts_and_buys_follow_a_click_on_their_item(log):
    assert set(log.unique(["session", "item"], keep="first")["type"]) == {"click"}


@pytest.mark.parametrize(
    "behaviour",
    [pl.col("clicks") > 4, pl.col("returns") > 0, pl.col("dwell") > pl.col("dwell").median(), pl.col("promoted")],
    ids=["clicks", "returns", "dwell", "promoted"],
)
def test_buying_depends_on_behaviour(default_log, behaviour):
    sessions = (
        default_log.filter(type="click")
        .group_by("session")
        .agg(
            clicks=pl.len(),
            returns=pl.len() - pl.col("item").n_unique(),
            dwell=pl.col("time").str.to_datetime(time_zone="UTC").diff().mean(),
            promoted=(pl.col("category") == "S").any(),
        )
        .with_columns(buys=pl.col("session").is_in(default_log.filter(type="buy")["session"].implode()))
    )
    assert sessions.filter(behaviour)["buys"].mean() > 1.3 * sessions.filter(~behaviour)["buys"].mean()


@pytest.mark.parametrize("event_type", ["click", "buy"])
def test_bundle_items_are_each_others_commonest_partners(log, truth, event_type):
    bundle_of = {item: number for number, bundle in enumerate(truth["bundles"]) for item in bundle}
    partners = pair_counts(log, event_type).filter(pl.col("item").is_in(list(bundle_of)))
    commonest = partners.sort("len", "other").unique("item", keep="last")
    found = sum(bundle_of[item] == bundle_of.get(other) for item, other, _ in commonest.rows())
    assert len(truth["bundles"]) == 10
    # Not all: a promoted neighbour on the shelf can outdo a bundle.
    assert found >= 0.7 * len(bundle_of)


def test_without_bundles_and_shelves_neighbours_are_no_closer_than_chance(tmp_path, log):
    def share_on_one_shelf(log):
        pairs = pair_counts(log, "click")
        return pairs.select((pl.col("item").cast(int) // 40 == pl.col("other").cast(int) // 40).mean()).item()

    truth = tmp_path / "truth.json"
    options = ("--items", 2_000, "--clicks-per-day", 10_000, "--bundles", 0, "--same-shelf", 0, "--truth", truth)
    independent = read(write(tmp_path / "log.csv", "--events", 200_000, "--seed", 1, *options))
    assert json.loads(truth.read_text())["bundles"] == []
    assert share_on_one_shelf(independent) < share_on_one_shelf(log) / 3


def test_special_offers_are_the_promotions_in_the_truth(log, truth):
    promoted = {
        (day.isoformat(), item)
        for promotion in truth["promotions"]
        for day in pl.date_range(*(date.fromisoformat(promotion[end]) for end in ("first_day", "last_day")), eager=True)
        for item in promotion["items"]
    }
    rows = log.select(pl.col("time").first().over("session").str.slice(0, 10), "item", "category").unique()
    assert len(truth["promotions"]) > 1
    assert all((category == "S") == ((day, item) in promoted) for day, item, category in rows.rows())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--events", 0), "--events"),
        (("--seed", -1), "--seed"),
        (("--items", 0), "items"),
        (("--clicks-per-day", 0), "click a day"),
        (("--bundles", -1), "bundles"),
        (("--items", 10, "--bundles", 3), "room for 0 to 2 bundles"),
        (("--same-shelf", "nan"), "between 0 and 1"),
        (("--start", "yesterday"), "--start"),
        (("--start", "9999-12-31"), "year 9999"),
        (("--out", "missing/log.csv"), "cannot write missing/log.csv"),
        (("--truth", "missing/truth.json"), "cannot write missing/truth.json"),
        (("--truth", "log.csv"), "two files"),
    ],
)
def test_bad_option_exits_2_and_writes_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = invoke("--out", "log.csv", *options)
    assert result.exit_code == 2
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_command_imports_nothing_heavy_until_it_runs():
    check = "import sys, streams.cli.simulate; print(sorted({'numpy', 'polars'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "[]"
