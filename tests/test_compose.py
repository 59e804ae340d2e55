"""What the compose file promises, as Compose itself reads it. No Docker engine is needed."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from packaging.requirements import Requirement

from service.api import create_app
from service.settings import Settings

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
SERVERS, JOBS = {"api", "api-gpu"}, {"index", "train", "index-gpu", "train-gpu"}
WATCHES = {"watch", "watch-gpu"}
ALL = SERVERS | JOBS | WATCHES


@pytest.fixture(scope="module")
def compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]) and not subprocess.run([*command, "version"], capture_output=True).returncode:
            return command
    pytest.skip("neither `docker compose` nor `docker-compose` is on PATH")


@pytest.fixture
def config(compose, tmp_path):
    """The services, given the text of .env and the profiles."""

    def read(settings="", profiles=("jobs", "gpu", *WATCHES)):
        (tmp_path / ".env").write_text(settings)
        options = ["--env-file", tmp_path / ".env", *(f"--profile={profile}" for profile in profiles)]
        command = [*compose, "-f", ROOT / "docker-compose.yml", *options, "config", "--format", "json"]
        bare = {name: os.environ[name] for name in ("PATH", "HOME")}
        done = subprocess.run(command, capture_output=True, text=True, env=bare)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["services"]

    return read


def mounts(service):
    return {volume["target"]: volume for volume in service["volumes"]}


def published(services):
    return {name: [(p["host_ip"], p["published"]) for p in s["ports"]] for name, s in services.items() if "ports" in s}


def test_up_starts_no_job_and_needs_no_folder(config):
    assert set(config(profiles=["gpu"])) == SERVERS
    services = config(profiles=[])
    assert set(services) == {"api"}
    assert {volume["type"] for volume in services["api"]["volumes"]} == {"volume"}


def test_the_watch_is_a_service_that_one_line_turns_on(config):
    services = config("COMPOSE_PROFILES=watch\nWATCH_OPTIONS=--prune --captions '/photos/my captions.csv'", profiles=[])
    assert set(services) == {"api", "watch"}
    watch = services["watch"]
    assert watch["entrypoint"] == ["wordpatch", "index", "/photos", "--watch"]
    assert watch["command"] == ["--prune", "--captions", "/photos/my captions.csv"]
    assert (watch["restart"], watch["healthcheck"]) == ("unless-stopped", {"disable": True})
    assert not config()["watch"]["command"]


def test_a_bucket_takes_the_place_of_the_folder(config):
    services = config("BUCKET=s3://b/my photos\nAWS_ACCESS_KEY_ID=made-up\nEXTRAS=raw")
    assert {services[name]["entrypoint"][2] for name in ("index", "index-gpu", *WATCHES)} == {"s3://b/my photos"}
    assert {services[name]["environment"]["AWS_ACCESS_KEY_ID"] for name in ALL} == {"made-up"}
    assert {services[name]["build"]["args"]["EXTRAS"] for name in ALL} == {"s3,raw"}


@pytest.mark.parametrize(("host", "status"), [("localhost:8000", 200), ("api:8000", 200), ("evil.example", 403)])
def test_by_default_only_local_host_names_are_answered(config, tmp_path, host, status):
    allowed = config()["api"]["environment"]["WORDPATCH_ALLOWED_HOSTS"]
    app = create_app(Settings(collection=tmp_path / "none", allowed_hosts=allowed))
    with TestClient(app, base_url="http://172.18.0.2:8000") as client:  # In this process, with no socket.
        assert client.get("/v1/info", headers={"host": host}).status_code == status


def test_offline_mode_reaches_every_service(config):
    services = config("HF_HUB_OFFLINE=1")
    assert {services[name]["environment"]["HF_HUB_OFFLINE"] for name in ALL} == {"1"}


def test_ports_are_on_loopback_unless_told_otherwise(config):
    assert published(config()) == {"api": [("127.0.0.1", "8000")], "api-gpu": [("127.0.0.1", "8001")]}
    assert published(config("PUBLISH_ADDRESS=0.0.0.0\nPUBLISH_PORT=80"))["api"] == [("0.0.0.0", "80")]


def test_no_container_needs_another_in_order_to_start(config):
    """Docker restarts containers in no order. Each takes its process id as tests/test_containers.py shows."""
    services = config()
    assert set(services) == ALL
    for service in services.values():
        assert not {"pid", "ipc", "network_mode", "depends_on"} & set(service)
    assert {name for name in ALL if services[name].get("restart") == "unless-stopped"} == SERVERS | WATCHES
    assert "WORDPATCH_PROCESS_IDS=/data/process-ids/" in DOCKERFILE


@pytest.mark.parametrize(("service", "for_cpu"), [("api", True), ("api-gpu", False)])
def test_only_the_gpu_image_installs_cuda(config, tmp_path, service, for_cpu):
    step = re.search(r"^RUN (pip install.*?[^\\])$", DOCKERFILE, re.M | re.S)[1]
    defaults = {name: value.strip('"') for name, value in re.findall(r"^ARG (\w+)=(.*)", DOCKERFILE, re.M)}
    command = ["/bin/sh", "-c", f'pip() {{ :; }}; uv() {{ echo "$@"; }}; {step}']
    asked = subprocess.check_output(command, cwd=tmp_path, env=defaults | config()[service]["build"]["args"], text=True)
    assert ("--torch-backend cpu --excludes gpu-only.txt faiss-cpu" in asked) == for_cpu
    assert ("torch==" in asked) != for_cpu
    assert (tmp_path / "gpu-only.txt").read_text() == "faiss-gpu\n"


def test_the_same_folders_are_mounted_everywhere(config):
    services = config("PHOTOS=./my photos")
    for name in ALL:
        mounted = mounts(services[name])
        sources = {target: volume["source"] for target, volume in mounted.items()}
        assert sources.pop("/data/process-ids") == "process-ids"
        assert sources == {"/data/collection": "collection", "/data/models": "models", "/photos": f"{ROOT}/my photos"}
        assert mounted["/photos"]["read_only"]


def test_the_image_owns_its_volumes_and_keeps_its_caches_there(config):
    service = config(profiles=[])["api"]
    owned = re.search(r'install --directory --owner "\$UID" --group "\$GID" (.*)', DOCKERFILE)[1].split()
    assert set(mounts(service)) <= set(owned)
    assert "\nUSER $UID:$GID\n" in DOCKERFILE
    assert service["build"]["args"]["UID"] != "0"
    for cache in ("WORDPATCH_CACHE", "HF_HOME", "TORCH_HOME"):
        assert f"{cache}=/data/models/" in DOCKERFILE


def test_the_servers_settings_are_passed_on(config):
    names = [f"WORDPATCH_{name.upper()}" for name in Settings.model_fields if name not in ("collection", "device")]
    services = config("\n".join(f"{name}=value of {name}" for name in names))
    for server in SERVERS:
        assert [services[server]["environment"][name] for name in names] == [f"value of {name}" for name in names]


def test_the_example_settings_are_the_defaults(config):
    example = (ROOT / ".env.example").read_text()
    assert config(example) == config()
    services = config(re.sub(r"^#(?=\w+=)", "", example, flags=re.M))
    assert published(services) == published(config())
    assert mounts(services["api"])["/photos"]["source"] == f"{os.environ['HOME']}/Pictures"


def test_each_command_is_one_that_wordpatch_takes(config, cli):
    services = config()
    for name in ALL:
        program, *arguments = (services[name]["entrypoint"] or ["wordpatch"]) + (services[name]["command"] or [])
        outcome = cli(*arguments, "--help")
        assert (program, outcome.code) == ("wordpatch", 0)
        assert (
            f"wordpatch {name.removesuffix('-gpu').replace('api', 'serve').replace('watch', 'index')} " in outcome.out
        )


def test_the_gpu_image_pins_a_torch_that_the_package_admits(config):
    needed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    admitted = {requirement.name: requirement.specifier for requirement in needed}
    on_gpu = [service for name, service in config().items() if name.endswith("-gpu")]
    assert len(on_gpu) == 4
    for service in on_gpu:
        pins = dict(pin.split("==") for pin in service["build"]["args"]["TORCH"].split())
        assert all(version in admitted[name] for name, version in pins.items())
        assert pins["torch"].startswith(("2.9.", "2.10."))  # Later releases default to CUDA 13.
        assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
