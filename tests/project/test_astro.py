"""The Astro project's files agree with each other and with what the Astro CLI expects."""

import json
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import distribution, packages_distributions
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from daybook.local import seed
from daybook.local.home import TUNING
from scripts import lock
from tests.servers import ROOT, program

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
AIRFLOW_SERVICES = ("scheduler", "api-server", "dag-processor", "triggerer")
ADDED_SERVICES = ("cratedb", "seaweedfs", "stand-ins")
ACCOUNTS = {
    "ebay_api": "ebay",
    "workflowmax_api": "workflowmax",
    "ebay_jdbc": "jdbc",
    "xeroworkflowmax_jdbc": "jdbc",
}


def lines(name):
    return [line for line in (ROOT / name).read_text().splitlines() if line and not line.startswith("#")]


@pytest.fixture(scope="module")
def services():
    files = ["-f", Path(__file__).with_name("astro-base.yml"), "-f", ROOT / "docker-compose.override.yml"]
    compose = program("docker-compose", "conda-forge's docker-compose")
    command = [compose, "--project-directory", ROOT, *files, "config", "--format", "json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["services"]


def test_added_services_are_reachable_healthy_and_awaited(services):
    assert set(services) == {"postgres", "db-migration", *AIRFLOW_SERVICES, *ADDED_SERVICES}
    for name in ADDED_SERVICES:
        assert list(services[name]["networks"]) == ["airflow"]
        assert services[name]["healthcheck"]["test"]
        assert re.search(r":\d", services[name]["image"]), f"{name} has no pinned tag"
        assert services["scheduler"]["depends_on"][name]["condition"] == "service_healthy"
    assert "db-migration" in services["scheduler"]["depends_on"]


def test_data_outlives_a_restart(services):
    for name in ("cratedb", "seaweedfs"):
        assert [(mount["type"], mount["target"]) for mount in services[name]["volumes"]] == [("volume", "/data")]


def test_ports_are_distinct_and_on_loopback(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert len({port["published"] for port in ports}) == len(ports)
    postgres = yaml.safe_load((ROOT / ".astro/config.yaml").read_text())["postgres"]
    assert postgres == {"tag": "17", "port": int(services["postgres"]["ports"][0]["published"])}


def test_seeded_connections_match_the_containers(services):
    connections = seed.connections(seed.read_settings(), {})
    s3, storage = connections["s3_storage"], services["seaweedfs"]["environment"]
    assert (s3["login"], s3["password"]) == (storage["AWS_ACCESS_KEY_ID"], storage["AWS_SECRET_ACCESS_KEY"])
    assert json.loads(s3["extra"])["endpoint_url"] == seed.S3_URL
    assert connections["cratedb_connection"]["host"] == seed.CRATEDB_HOST
    for vendor in ("ebay", "workflowmax"):
        assert json.loads(connections[f"{vendor}_demo"]["extra"])["api_url"] == f"{seed.STAND_INS_URL}/{vendor}"
    hosts = {seed.CRATEDB_HOST, urlsplit(seed.S3_URL).hostname, urlsplit(seed.STAND_INS_URL).hostname}
    assert hosts == set(ADDED_SERVICES)
    for name in AIRFLOW_SERVICES:
        environment = services[name]["environment"]
        buckets = {urlsplit(environment["DAYBOOK_EXPORT_ROOT"]).netloc, environment["DAYBOOK_S3_BUCKET"]}
        assert buckets == set(storage["S3_BUCKET"].split(","))


def test_docker_and_the_local_command_tune_airflow_alike(services):
    image = dict(line.removeprefix("ENV ").split("=") for line in lines("Dockerfile") if line.startswith("ENV "))
    tuned = {k: v for k, v in (image | services["scheduler"]["environment"]).items() if k.startswith("AIRFLOW")}
    assert len(tuned) > 3
    assert tuned.items() <= TUNING.items()


def test_a_restart_cannot_erase_an_account():
    connections = seed.connections(seed.read_settings(), {})
    assert {name: connections[name] for name in ACCOUNTS} == {k: {"conn_type": v} for k, v in ACCOUNTS.items()}


def test_the_image_is_the_airflow_series_we_depend_on(services):
    image = lines("Dockerfile")[0].removeprefix("FROM ")
    series = re.fullmatch(r"astrocrpublic\.azurecr\.io/runtime:(\d+\.\d+)-\d+", image)[1]
    assert f"apache-airflow=={series}.*" in PROJECT["project"]["dependencies"]
    assert services["stand-ins"]["image"] == image
    assert (ROOT / "packages.txt").read_text() == "default-jre-headless\n"


def test_the_image_keeps_what_its_install_needs_and_no_secrets():
    ignored = set(lines(".dockerignore"))
    assert {".env", ".daybook", "airflow_settings.yaml"} <= ignored
    assert not {"pyproject.toml", PROJECT["project"]["readme"], "setup", "include", "plugins", "scripts"} & ignored
    assert "airflow_settings.yaml" not in lines(".gitignore")


def test_the_images_install_works_without_the_files_that_astro_leaves_out(tmp_path):
    for name in ("pyproject.toml", "README.md", "LICENSE", "scripts", "include"):
        (tmp_path / name).symlink_to(ROOT / name)
    script = "from hatchling.build import build_editable; build_editable('dist')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        [entry_points] = [name for name in wheel.namelist() if name.endswith("entry_points.txt")]
        assert b"[apache_airflow_provider]" in wheel.read(entry_points)


def test_requirements_follow_pyproject():
    assert (ROOT / "requirements.txt").read_text() == lock.requirements(), "run `make lock`"
    assert "apache-airflow" not in {Requirement(line).name for line in lines("requirements.txt")}


def test_constraints_follow_pyproject():
    pins = [Requirement(line) for line in lines("constraints.txt")]
    assert not any(pin.url for pin in pins)
    project = PROJECT["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    for wanted in map(Requirement, chain(*groups, *PROJECT["dependency-groups"].values())):
        versions = [next(iter(pin.specifier)).version for pin in pins if pin.name == canonicalize_name(wanted.name)]
        assert versions, f"{wanted} is not pinned: run `make lock`"
        assert all(version in wanted.specifier for version in versions), f"{wanted}: run `make lock`"


def test_the_stand_in_container_needs_only_what_airflow_brings():
    brought, queue = set(), [Requirement("apache-airflow")]
    while queue:
        wanted = queue.pop()
        if (key := (canonicalize_name(wanted.name), frozenset(wanted.extras))) not in brought:
            brought.add(key)
            for need in map(Requirement, distribution(wanted.name).requires or []):
                if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras)):
                    queue.append(need)
    names = {name for name, _ in brought} | {"airflow-daybook"}
    absent = [m for m, owners in packages_distributions().items() if not names & set(map(canonicalize_name, owners))]
    assert "pyarrow" in absent
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent!r}))\n"
        "from daybook.demo.stand_ins import VENDORS, create_app; create_app(VENDORS)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_parse_check_passes():
    check = ROOT / ".astro/test_dag_integrity_default.py"
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", check], check=True)


def test_the_workflow_is_valid():
    workflows = list((ROOT / ".github/workflows").iterdir())
    subprocess.run([program("actionlint", "conda-forge's actionlint"), *workflows], check=True)
