import pytest

from tests.broker import Broker
from tests.kafka.harness import Site


@pytest.fixture(scope="session")
def broker():
    with Broker() as running:
        yield running


@pytest.fixture
def site(broker, tmp_path):
    with Site(broker, tmp_path) as made:
        yield made
