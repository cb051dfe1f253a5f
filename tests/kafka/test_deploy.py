"""The deployment files. Without a container engine, their commands and settings run as plain processes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from streams.cli.main import main
from streams.cli.options import Setting
from streams.http.backends.forwarder import KEYS_PLAN, keys_topic
from streams.kafka.topics import Topics
from tests.broker import HOST
from tests.http.servers import Server
from tests.kafka.harness import PATIENCE_S, ROOT, Worker

DEPLOY = ROOT / "deploy"
VOLUME = "/var/lib/clickwake"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ")
IMAGE_ENVIRONMENT = dict(
    word.split("=", 1) for line in re.findall(r"(?m)^ENV (.*)", DOCKERFILE) for word in line.split()
)
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
WORKERS = {name: service for name, service in SERVICES.items() if name.startswith("worker")}
RESOURCES = {found["kind"]: found for found in yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())}
SERVE = {found["kind"]: found for found in yaml.safe_load_all((DEPLOY / "kubernetes-serve.yaml").read_text())}
POD = RESOURCES["StatefulSet"]["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]


@pytest.fixture(autouse=True)
def _with_clickwake_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def as_process(site, command, environment, volume=""):
    """Only addresses, topic names and the volume's path differ from the container's."""
    settings = {name: value for name, value in IMAGE_ENVIRONMENT.items() if name.startswith("CLICKWAKE_")} | environment
    assert "CLICKWAKE_BROKER" in settings
    options = [option for name in ("run", "serve") for option in main.commands[name].params]
    assert settings.keys() <= {option.envvar for option in options if isinstance(option, Setting)} | {"CLICKWAKE_TOKEN"}
    settings |= {
        "CLICKWAKE_BROKER": site.broker.address,
        "CLICKWAKE_METRICS_HOST": HOST,
        "CLICKWAKE_HOST": HOST,
        "CLICKWAKE_PORT": 0,
        "CLICKWAKE_PREFIX": site.topics.prefix,
        "CLICKWAKE_CLICKS_TOPIC": site.topics.clicks,
        "CLICKWAKE_BUYS_TOPIC": site.topics.buys,
    }
    words = [word.replace(VOLUME, str(site.folder / volume)) for word in command]
    return ["env", *(f"{name}={value}" for name, value in settings.items()), *words]


def start(site, name, command, environment):
    process = as_process(site, command, environment, name)
    site.workers.append(Worker(process, site.folder / f"{name}.log", site.folder / name))
    return site.workers[-1]


def queries():
    dashboard = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
    groups = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"]
    return [
        *(target["expr"] for panel in dashboard["panels"] for target in panel["targets"]),
        *(variable["query"] for variable in dashboard["templating"]["list"] if variable["type"] == "query"),
        *(rule["expr"] for group in groups for rule in group["rules"]),
    ]


def unserved(workers):
    """The metrics, labels and label values that a query names and no worker serves."""
    samples = [sample for worker in workers for sample in worker.samples()]
    served = {sample.name for sample in samples} | {"job", "instance", "and", "group_left"}
    served |= {word for sample in samples for label in sample.labels.items() for word in label}
    # Without variables, ranges and whatever precedes a bracket, which is a function or a keyword.
    text = re.sub(r"\$\w+|\[.*?\]|\w+ by \(|\w+ ?\(", " ", "\n".join(queries()))
    named = set(re.findall(r"\b[a-z]\w+", text))
    assert {"clickwake_lag", "reason", "router"} <= named
    # prometheus-client reads these from /proc.
    return {name for name in named - served if sys.platform == "linux" or not name.startswith("process_")}


def test_compose_services_process_the_demo_and_serve_every_metric_that_is_queried(site):
    workers = [start(site, name, service["command"], service["environment"]) for name, service in WORKERS.items()]
    site.wait_until(lambda: all(worker.is_ready() and worker.partitions() for worker in workers))
    # The shell fills in ${NAME:-default} as Compose would.
    demo = SERVICES["producer"]
    command = as_process(site, demo["command"], demo["environment"])
    subprocess.run(
        command, env=os.environ | {"DEMO_EVENTS": "30000", "DEMO_SPEED": "1e5"}, check=True, timeout=PATIENCE_S
    )
    site.send([b"{"])
    site.wait_until(lambda: sum(worker.metric("events_total") for worker in workers) == 30_000)
    site.wait_until(lambda: all(sum(w.metric(name) for w in workers) for name in ("model_version", "rejected_total")))
    assert unserved(workers) == set()
    serve = SERVICES["serve"]
    command = [word.replace("$$", "$") for word in serve["command"]]
    with Server(program=as_process(site, command, serve["environment"] | {"CLICKWAKE_TOKEN": ""}), port=None) as server:
        assert server.ready().get("/v1/trending").status == 401
        server.token = server.printed.removeprefix("Token for this run: ").split()[0]
        site.wait_until(lambda: server.overview()["events"] == 30_000)
    for worker, service in zip(workers, WORKERS.values(), strict=True):
        _, *check = service["healthcheck"]["test"]
        check = [word.replace(f":{IMAGE_ENVIRONMENT['CLICKWAKE_METRICS_PORT']}/", f":{worker.port}/") for word in check]
        assert f":{worker.port}/" in check[-1]
        site.wait_until(lambda check=check: subprocess.run(check, check=False).returncode == 0)
    for worker in workers:
        worker.stop()
        assert any(worker.state.iterdir())
    assert site.members() == 2, "static members keep their places"


def test_a_pod_passes_its_probes_and_keeps_its_place(site):
    (identity,) = CONTAINER["env"]
    assert identity["valueFrom"] == {"fieldRef": {"fieldPath": "metadata.name"}}
    pod = start(site, "pod", CONTAINER["args"], RESOURCES["ConfigMap"]["data"] | {identity["name"]: "clickwake-0"})
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        site.wait_until(lambda probe=probe: pod.get(CONTAINER[probe]["httpGet"]["path"])[0] == 200)
    (container,) = SERVE["Deployment"]["spec"]["template"]["spec"]["containers"]
    settings = RESOURCES["ConfigMap"]["data"] | {entry["name"]: entry["value"] for entry in container["env"]}
    with Server(
        program=as_process(site, container["args"], settings | {"CLICKWAKE_TOKEN": "x" * 16}), port=None
    ) as server:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            site.wait_until(lambda probe=probe: server.get(container[probe]["httpGet"]["path"]).status == 200)
    pod.stop()
    assert site.members() == 1
    assert any(pod.state.iterdir())
    assert {json.loads(line)["level"] for line in pod.log.splitlines()} >= {"info"}


def test_compose_publishes_on_loopback_and_gives_each_worker_a_volume_and_a_window():
    assert {service["environment"]["CLICKWAKE_WINDOW"] for service in WORKERS.values()} == {"90d"}
    assert {port.split(":")[0] for service in SERVICES.values() for port in service.get("ports", [])} == {HOST}
    assert [service["volumes"] for service in WORKERS.values()] == [[f"worker-{n}:{VOLUME}"] for n in (1, 2)]
    assert {service["ports"][0].split(":")[2] for service in WORKERS.values()} == {
        IMAGE_ENVIRONMENT["CLICKWAKE_METRICS_PORT"]
    }


def test_compose_broker_advertises_the_addresses_that_its_clients_use():
    kafka = SERVICES["kafka"]
    listening, advertised = (
        {url.scheme: url for url in map(urlsplit, kafka["environment"][name].split(","))}
        for name in ("KAFKA_LISTENERS", "KAFKA_ADVERTISED_LISTENERS")
    )
    assert all(url.port == listening[name].port for name, url in advertised.items())
    assert kafka["ports"] == [f"{advertised['host'].netloc}:{listening['host'].port}"]
    clients = [service for name, service in SERVICES.items() if name != "kafka"]
    assert {service["environment"]["CLICKWAKE_BROKER"] for service in clients} == {advertised["containers"].netloc}
    assert kafka["volumes"] == [f"kafka:{kafka['environment']['KAFKA_LOG_DIRS']}"]


def test_kubernetes_resources_fit_each_other_and_the_image():
    service, workers = RESOURCES["Service"], RESOURCES["StatefulSet"]["spec"]
    assert (service["metadata"]["name"], service["spec"]["clusterIP"]) == (workers["serviceName"], "None")
    assert service["spec"]["selector"] == workers["selector"]["matchLabels"] == POD["metadata"]["labels"]
    assert CONTAINER["envFrom"] == [{"configMapRef": {"name": RESOURCES["ConfigMap"]["metadata"]["name"]}}]
    assert CONTAINER["ports"] == [
        {"name": "metrics", "containerPort": int(IMAGE_ENVIRONMENT["CLICKWAKE_METRICS_PORT"])}
    ]
    mounts = {mount["mountPath"]: mount["name"] for mount in CONTAINER["volumeMounts"]}
    assert mounts[VOLUME] == workers["volumeClaimTemplates"][0]["metadata"]["name"]
    assert str(Path(IMAGE_ENVIRONMENT["NUMBA_CACHE_DIR"]).parent) in mounts
    assert re.findall(r"(?m)^USER [1-9]\d*:(\d+)$", DOCKERFILE) == [str(POD["spec"]["securityContext"]["fsGroup"])]


def test_the_servers_listen_where_their_services_point():
    port = next(option.default for option in main.commands["serve"].params if option.name == "port")
    service, servers = SERVE["Service"]["spec"], SERVE["Deployment"]["spec"]
    (container,) = servers["template"]["spec"]["containers"]
    assert service["selector"] == servers["selector"]["matchLabels"] == servers["template"]["metadata"]["labels"]
    assert container["ports"] == [{"name": service["ports"][0]["targetPort"], "containerPort": port}]
    assert SERVICES["serve"]["ports"] == [f"{HOST}:{port}:{port}"]
    assert f":{port}/readyz" in SERVICES["serve"]["healthcheck"]["test"][-1]


def test_the_build_context_holds_what_the_image_copies():
    ignored, *exceptions = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#"]
    context = {path for line in exceptions if line[0] == "!" for path in ROOT.glob(line[1:])}
    copied = {ROOT / name for line in re.findall(r"(?m)^COPY (?!--from)(.*)", DOCKERFILE) for name in line.split()[:-1]}
    assert (ignored, context) == ("*", copied)


@pytest.mark.slow
def test_the_script_that_compiles_the_kernels_runs():
    done = subprocess.run([DEPLOY / "compile-kernels.sh"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_the_entrypoint_gives_its_command_a_copy_of_the_kernels(tmp_path):
    compiled = tmp_path / "compiled"
    (compiled / "package").mkdir(parents=True)
    (compiled / "package" / "kernel.nbi").write_text("compiled")
    environment = os.environ | {"COMPILED_KERNELS": str(compiled), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [DEPLOY / "entrypoint.sh", "cat", tmp_path / "cache" / "package" / "kernel.nbi"]
    # A pod's /tmp outlives a restart of its container.
    assert [subprocess.check_output(command, env=environment) for _ in range(2)] == [b"compiled"] * 2


def test_the_manual_lists_every_topic_with_its_required_settings():
    rows = [line for line in (ROOT / "docs" / "deployment.md").read_text().splitlines() if line.startswith("| `")]
    for topic, plan in (Topics().plans(4) | {keys_topic(Topics()): KEYS_PLAN}).items():
        row = next(row for row in rows if f"`{topic}`" in row.split("|")[1])
        assert dict(re.findall(r"`([\w.]+)=([\w-]+)`", row)) == plan.required
