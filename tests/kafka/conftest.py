import pytest

from tests.broker import Broker
from tests.kafka import logs
from tests.kafka.harness import Site


@pytest.fixture(scope="session")
def broker():
    with Broker() as running:
        yield running


@pytest.fixture
def site(broker, tmp_path):
    with Site(broker, tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def week(tmp_path_factory):
    """A week of a small shop, and the folder of its replay's outputs."""
    folder = tmp_path_factory.mktemp("week")
    events = logs.simulated(folder, 12_000)
    return events, logs.replay(folder, events)
