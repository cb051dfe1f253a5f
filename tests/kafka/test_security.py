"""TLS, SASL, and clusters that refuse things."""

import json
import os
import re
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import pytest
import trustme
from kafka import errors
from kafka.protocol.admin import CreateTopicsRequest, DescribeConfigsResponse
from kafka.protocol.consumer import ListOffsetsResponse
from kafka.protocol.metadata import FindCoordinatorResponse, MetadataResponse

from streams.errors import InputError
from streams.kafka import admin, reachability
from streams.kafka.admin import Admin
from streams.kafka.connection import Connection
from tests.broker import HOST
from tests.commands import refusal
from tests.kafka.gateway import PASSWORD, USERNAME, Gateway
from tests.kafka.harness import CLICKWAKE, PATIENCE_S

pytestmark = pytest.mark.skipif(
    bool(os.environ.get("CLICKWAKE_TEST_BROKER")), reason="the proxy stands in front of our own broker only"
)

WRONG_PASSWORD = "wrong hörse battery"
LOG = "session,time,item,type\ns,2014-04-01T10:00:00Z,a,click\ns,2014-04-01T10:01:00Z,a,buy\n"
TRUSTING = ["--tls-ca", "ca.pem"]


@pytest.fixture
def tls():
    """Makes the broker's side. The client's files go to the working directory."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    trustme.CA().cert_pem.write_to_path("other-ca.pem")
    client = authority.issue_cert("worker.example")
    client.cert_chain_pems[0].write_to_path("client.pem")
    client.private_key_pem.write_to_path("client.key")

    def context(*, host=HOST, wants_certificate=False):
        made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(made)
        authority.configure_trust(made)
        made.verify_mode = ssl.CERT_REQUIRED if wants_certificate else ssl.CERT_NONE
        return made

    return context


@pytest.fixture
def closed_port():
    """Bound, so that nobody else takes it, but not listening."""
    with socket.socket() as held:
        held.bind((HOST, 0))
        yield held.getsockname()[1]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(reachability, "CONNECT_TIMEOUT_S", 1)
    monkeypatch.setattr(admin, "_CONFIGS_TIMEOUT_S", 0)


def logging_in(mechanism):
    return ["--sasl-mechanism", mechanism, "--sasl-username", USERNAME]


def commands(site, address, *options):
    Path("log.csv").write_text(LOG)
    common, prefix = ["--broker", address, *options], ["--prefix", site.topics.prefix]
    return {
        "produce": ["produce", "log.csv", "--partitions", "1", *site.input_options, *common],
        "run": ["run", "--drain", "--verbose", "--shards", "1", *prefix, *site.input_options, *common],
        "status": ["status", *prefix, *common],
    }


def execute(arguments, password=""):
    environment = os.environ | {"CLICKWAKE_SASL_PASSWORD": password}
    done = subprocess.run(
        [*CLICKWAKE, *arguments], capture_output=True, text=True, env=environment, timeout=PATIENCE_S, check=False
    )
    # The end of both passwords, which no escaping would change.
    assert "battery" not in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def assert_all_work(site, address, *options, password=""):
    for arguments in commands(site, address, *options).values():
        done = execute(arguments, password)
        assert done.returncode == 0, done.stderr
    assert "2 events accepted" in done.stdout
    assert [(session["items"], session["bought"]) for session in site.records("sessions")] == [(["a"], ["a"])]


def assert_all_refuse(cause, site, address, *options, password=""):
    with ThreadPoolExecutor() as threads:
        for done in threads.map(lambda line: execute(line, password), commands(site, address, *options).values()):
            assert (done.returncode, done.stdout) == (2, ""), done.stderr
            assert f"Cannot connect to {address}" in done.stderr.splitlines()[-1]
            assert cause in done.stderr.splitlines()[-1]


def test_client_certificate(site, tls):
    with Gateway(site.broker, tls=tls(wants_certificate=True)) as gateway:
        assert_all_work(site, gateway.address, *TRUSTING, "--tls-cert", "client.pem", "--tls-key", "client.key")


def test_scram_over_tls_with_the_password_in_a_file(site, tls):
    Path("password").write_text(PASSWORD + "\n", encoding="utf-8")
    with Gateway(site.broker, tls=tls(), mechanism="SCRAM-SHA-512") as gateway:
        options = [*TRUSTING, *logging_in("scram-sha-512"), "--sasl-password-file", "password"]
        assert_all_work(site, gateway.address, *options)


def test_plain_without_tls_in_requests_that_suit_apache_kafka(site):
    with Gateway(site.broker, mechanism="PLAIN") as gateway:
        assert_all_work(site, gateway.address, "--no-tls", *logging_in("PLAIN"), password=PASSWORD)
    oldest = oldest_versions_of_kafka_4()
    assert [(key, version) for key, version in gateway.versions if version < oldest[key]] == []
    created = set()
    for request in gateway.topic_requests:
        names = {topic.name for topic in request.topics or ()}
        if isinstance(request, CreateTopicsRequest):
            assert {topic.replication_factor for topic in request.topics} == {-1}
            created |= names
        elif request.allow_auto_topic_creation:
            assert names <= created, "the broker would have created these with its default settings"
    assert created == site.topics.plans(1).keys()


def oldest_versions_of_kafka_4():
    """kafka-python ships Apache Kafka's own definitions of the protocol."""
    oldest = {}
    for path in Path(str(files("kafka.protocol"))).rglob("*Request.json"):
        definition = json.loads(re.sub(r"(?m)^\s*//.*$", "", path.read_text(encoding="utf-8")))
        if versions := re.match(r"\d+", definition["validVersions"]):
            oldest[definition["apiKey"]] = int(versions[0])
    assert oldest[0] >= 3, "these definitions are from before Kafka 4 dropped old versions of Produce"
    return oldest


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_both_clients_log_in_over_tls(site, tls, mechanism):
    with Gateway(site.broker, tls=tls(), mechanism=mechanism) as gateway:
        done = execute(commands(site, gateway.address, *TRUSTING, *logging_in(mechanism))["produce"], PASSWORD)
    assert done.returncode == 0, done.stderr
    assert len(site.messages(site.topics.clicks)) == 1


def test_wrong_authority(site, tls):
    with Gateway(site.broker, tls=tls()) as gateway:
        assert_all_refuse("certificate is not trusted", site, gateway.address, "--tls-ca", "other-ca.pem")


def test_wrong_password(site, tls):
    with Gateway(site.broker, tls=tls(), mechanism="PLAIN") as gateway:
        options = [*TRUSTING, *logging_in("PLAIN")]
        assert_all_refuse("user name or password of shop", site, gateway.address, *options, password=WRONG_PASSWORD)


@pytest.mark.slow
def test_broker_that_is_not_there(site, closed_port):
    assert_all_refuse("connection refused", site, f"{HOST}:{closed_port}")


def login(mechanism, password=PASSWORD):
    return {"sasl_mechanism": mechanism, "sasl_username": USERNAME, "sasl_password": password}


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("broker_tls", "mechanism", "client", "cause"),
    [
        ({"host": "other.example"}, None, {"tls": True}, "not trusted .*mismatch"),
        ({"wants_certificate": True}, None, {"tls": True}, "--tls-cert"),
        ({}, None, {}, r"may want TLS \(--tls\)"),
        (None, None, {"tls": True}, "speaks TLS|--no-tls"),
        (None, "PLAIN", {}, "may want .*SASL"),
        (None, None, login("PLAIN"), "does not offer SASL PLAIN"),
        (None, "SCRAM-SHA-512", login("SCRAM-SHA-256"), "does not offer SASL SCRAM-SHA-256"),
        (None, "SCRAM-SHA-256", login("SCRAM-SHA-256", WRONG_PASSWORD), "user name or password"),
    ],
)
def test_a_mismatch_names_the_setting(broker, tls, broker_tls, mechanism, client, cause):
    context = None if broker_tls is None else tls(**broker_tls)
    with Gateway(broker, tls=context, mechanism=mechanism) as gateway, pytest.raises(InputError, match=cause):
        Admin(Connection(gateway.address, tls_ca=Path("ca.pem"), **client))


@pytest.mark.usefixtures("impatient")
def test_advertised_address_that_is_not_there(broker, closed_port):
    cause = f"on to {HOST}:{closed_port} .*advertised.listeners"
    with Gateway(broker, advertised_port=closed_port) as gateway, pytest.raises(InputError, match=cause):
        Admin(Connection(gateway.address))


def test_one_broker_of_a_list_is_enough(site, closed_port):
    site.create_inputs(clicks=2)
    with Admin(Connection(f"{HOST}:{closed_port},{site.broker.address}")) as connected:
        assert connected.partition_counts([site.topics.clicks]) == {site.topics.clicks: 2}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (logging_in("PLAIN"), "SASL needs"),
        (["--sasl-password-file", "text"], "SASL needs"),
        ([*logging_in("PLAIN"), "--sasl-password-file", "latin-1"], "not text in UTF-8"),
        (["--tls-key", "text"], "--tls-key needs --tls-cert"),
        (["--no-tls", "--tls-ca", "text"], "would protect nothing"),
        (["--tls-ca", "text"], "PEM files"),
    ],
)
def test_unusable_options(closed_port, options, cause):
    Path("text").write_text(PASSWORD, encoding="utf-8")
    Path("latin-1").write_text(PASSWORD, encoding="latin-1")
    said = refusal("status", "--broker", f"{HOST}:{closed_port}", *options)
    assert cause in said
    assert "battery" not in said


def test_a_broker_that_creates_no_topics_gets_a_list_that_suffices(site):
    with Gateway(site.broker, creates_topics=False) as gateway:
        done = execute(commands(site, gateway.address)["run"])
        assert done.returncode == 2
        assert "(Authorization failed.). Create them beforehand:" in done.stderr
        listed = re.findall(r"(\S+) \(partitions=(\d+)(.*?)\)", done.stderr)
        assert {name for name, _, _ in listed} == site.topics.plans(1).keys()
        for name, partitions, settings in listed:
            site.create_topic(name, int(partitions), dict(re.findall(r", ([^=]+)=([^,]+)", settings)))
        with Admin(Connection(gateway.address)) as connected:
            assert connected.ensure(site.topics.plans(1)) == {name: int(count) for name, count, _ in listed}


def test_a_topic_that_may_not_be_described_is_not_taken_for_missing(site):
    def deny(response):
        for topic in response.topics:
            topic.error_code, topic.partitions = errors.TopicAuthorizationFailedError.errno, []

    with Gateway(site.broker) as gateway:
        gateway.edits[MetadataResponse] = deny
        done = execute(commands(site, gateway.address)["status"])
    assert done.returncode == 2
    assert re.search(f"TopicAuthorizationFailed.*{site.topics.board}.*ACLs", done.stderr)


@pytest.mark.usefixtures("impatient")
def test_settings_that_may_not_be_read(site):
    def deny(response):
        for result in response.results:
            result.error_code, result.configs = errors.TopicAuthorizationFailedError.errno, []

    with Gateway(site.broker) as gateway, Admin(Connection(gateway.address)) as connected:
        gateway.edits[DescribeConfigsResponse] = deny
        with pytest.raises(InputError, match="Allow DescribeConfigs"):
            connected.ensure(site.topics.plans(1))


def test_a_topic_that_someone_else_creates_first_is_checked(site):
    lists = site.topics.output("recommendations")

    def create_once(_response):
        gateway.edits = {}
        site.create_topic(lists, configs={"cleanup.policy": "delete"})

    with Gateway(site.broker) as gateway, Admin(Connection(gateway.address)) as connected:
        gateway.edits[MetadataResponse] = create_once
        with pytest.raises(InputError, match=f"{lists} has cleanup.policy=delete"):
            connected.ensure(site.topics.plans(1))


def test_a_cluster_that_is_still_settling_is_waited_for(site):
    unknown_topics = [errors.UnknownTopicOrPartitionError.errno] * 2
    no_coordinators = [errors.CoordinatorNotAvailableError.errno] * 2

    def lag_behind(response):
        response.topics[0].partitions[0].error_code = unknown_topics.pop() if unknown_topics else 0

    def start_slowly(response):
        response.coordinators[0].error_code = no_coordinators.pop() if no_coordinators else 0

    with Gateway(site.broker) as gateway, Admin(Connection(gateway.address)) as connected:
        gateway.edits = {ListOffsetsResponse: lag_behind, FindCoordinatorResponse: start_slowly}
        assert connected.ensure(site.topics.input_plans(1)) == dict.fromkeys(site.topics.inputs, 1)
        assert connected.group_offsets(site.topics.prefix) == {}
    assert unknown_topics == no_coordinators == []
