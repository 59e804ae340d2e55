"""The Milvus overlay, as Compose itself reads it."""

import json
import os
import shutil
import subprocess

import pytest


@pytest.fixture
def project(pytestconfig, tmp_path):
    program = shutil.which("docker-compose")
    if not program:
        pytest.skip("docker-compose is not on PATH")

    def read(settings):
        (tmp_path / ".env").write_text(f"COMPOSE_FILE=docker-compose.yml:docker-compose.milvus.yml\n{settings}")
        command = [program, "--env-file", tmp_path / ".env", "config", "--format", "json"]
        bare = {name: os.environ[name] for name in ("PATH", "HOME")}
        return json.loads(subprocess.check_output(command, cwd=pytestconfig.rootpath, env=bare))

    return read


@pytest.fixture
def services(project):
    return lambda settings: project(settings)["services"]


def test_the_profile_adds_milvus_and_replicas_of_the_api(services):
    assert not {"milvus", "replica"} & set(services(""))
    found = services("COMPOSE_PROFILES=milvus\nREPLICAS=3")
    assert "ports" not in found["milvus"]
    assert found["milvus"]["user"] == "0:0"
    assert found["replica"]["deploy"]["replicas"] == 3
    assert [(port["host_ip"], port["published"]) for port in found["replica"]["ports"]] == [("127.0.0.1", "8010-8019")]
    for shared in ("build", "volumes", "environment", "command"):
        assert found["replica"][shared] == found["api"][shared]


def test_no_two_services_that_start_together_build_one_image(services):
    found = services("COMPOSE_PROFILES=milvus,gpu,watch,watch-gpu")
    built = [service["image"] for service in found.values() if "build" in service]
    assert len(built) == len(set(built)) == 5


def test_the_embedded_etcd_compacts(project):
    found = project("COMPOSE_PROFILES=milvus")
    (mounted,) = found["services"]["milvus"]["configs"]
    assert mounted["target"] == found["services"]["milvus"]["environment"]["ETCD_CONFIG_PATH"]
    assert "auto-compaction-mode: revision" in found["configs"][mounted["source"]]["content"]


@pytest.mark.parametrize(("given", "built"), [("", "milvus"), ("parquet", "milvus,parquet")])
def test_all_that_open_the_collection_get_the_client_and_the_token(services, given, built):
    found = services(f"COMPOSE_PROFILES=milvus,jobs,gpu,watch,watch-gpu\nEXTRAS={given}\nWORDPATCH_MILVUS_TOKEN=secret")
    ours = [service for service in found.values() if service["image"].startswith("wordpatch")]
    assert {service["build"]["args"]["EXTRAS"] for service in ours} == {built}
    assert {service["environment"]["WORDPATCH_MILVUS_TOKEN"] for service in ours} == {"secret"}
