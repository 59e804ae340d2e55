"""A real Ray of two nodes on loopback, one for the whole module."""

import os
import secrets
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from indexer.ray.cluster import import_ray, without_dashboard
from indexer.ray_detection import on_ray
from store import Collection
from tests.clips import moving, write_clip
from tests.tiny import draw_photo
from wordpatch import index

PHOTOS, PER_TASK = 224, 16


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="ray") as folder:
        settings = {
            "RAY_TMPDIR": folder,  # Short, for Ray's sockets.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),  # Or Ray would write one in the home folder.
            "RAY_worker_niceness": "0",
            "RAY_enable_worker_prestart": "0",
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "200",  # A node counts as dead after five of these fail.
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        ray = import_ray(loopback=True)
        assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported before it was kept to loopback"
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
        running = Cluster()
        try:
            with without_dashboard():
                running.add_node(**node, include_dashboard=False, no_monitor=True, include_log_monitor=False)
            running.add_node(**node, include_log_monitor=False)
            yield running
        finally:
            ray.shutdown()
            running.shutdown()


def processes_of(node):
    parents = [psutil.Process(info.process.pid) for infos in node.all_processes.values() for info in infos]
    return [process for parent in parents for process in (parent, *parent.children(recursive=True))]


def detecting(process):
    """Ray puts the running method in a worker's title."""
    with suppress(psutil.Error):
        return ".submit" in " ".join(process.cmdline())
    return False


class Gates:
    """Swaps photos for pipes, so that a worker is certain to be in the middle of one when it is killed."""

    def __init__(self, files):
        self.pipes = {}
        for file in files:
            file.rename(file.with_suffix(".aside"))
            os.mkfifo(file)
            self.pipes[file] = os.open(file, os.O_RDWR)

    def worker_held(self, nodes, run):
        while not run.done():
            for process in (process for node in nodes for process in processes_of(node)):
                with suppress(psutil.Error, OSError):
                    if any(link.readlink() in self.pipes for link in Path(f"/proc/{process.pid}/fd").iterdir()):
                        return process
            time.sleep(0.2)
        raise AssertionError(f"The run ended before it reached a gate: {run.result()}")

    def put_photos_back(self):
        for file in self.pipes:
            with suppress(FileNotFoundError):
                file.with_suffix(".aside").replace(file)

    def close(self):
        self.put_photos_back()
        while self.pipes:
            os.close(self.pipes.popitem()[1])


def contents(directory):
    with Collection(directory) as collection:
        stored = [(photo, regions.boxes.tobytes(), regions.features.tobytes()) for photo, regions in collection.scan()]
        return stored, collection.counts(), collection.revision()


def listening(cluster):
    processes = [psutil.Process(), *(process for node in cluster.list_all_nodes() for process in processes_of(node))]
    pids = {process.pid for process in processes}
    found = [ip_address(c.laddr.ip) for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"]
    return {getattr(address, "ipv4_mapped", None) or address for address in found}


@pytest.mark.skipif(not psutil.LINUX, reason="finds the worker to kill through /proc")
def test_losing_a_worker_and_then_a_node_changes_nothing(cluster, tiny_owlvit, tmp_path, caplog, cli):
    photos = tmp_path / "photos"
    files = [draw_photo(photos / f"{number:03}.png", number) for number in range(PHOTOS)]
    files[5].write_bytes(b"no picture")
    alone = index(tmp_path / "alone", photos, weights=tiny_owlvit)
    index(tmp_path / "ray", files[0], weights=tiny_owlvit)  # The run on Ray resumes this one.
    (second_node,) = cluster.worker_nodes
    gates, received = [], []

    def close_gates(stage, done, total):
        received.append(done)
        if not gates:
            gates.append(Gates([files[2 * PER_TASK + 8]]))

    def wait_until(condition):
        while not condition() and not run.done():
            time.sleep(0.1)

    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(index, tmp_path / "ray", photos, progress=close_gates, distribute=on_ray(cluster.address))
        try:
            wait_until(lambda: any(received))
            worker = gates[0].worker_held(cluster.list_all_nodes(), run)
            addresses = listening(cluster)
            assert addresses and all(address.is_loopback for address in addresses)
            gates[0].put_photos_back()
            first_workers = [process for node in cluster.list_all_nodes() for process in processes_of(node)]
            worker.kill()
            wait_until(lambda: "was lost" in caplog.text and not any(map(detecting, first_workers)))

            gates.append(Gates(files[6 * PER_TASK + 8 :: PER_TASK]))
            gates[1].worker_held([second_node], run)
            gates[1].put_photos_back()
            for process in processes_of(second_node):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            wait_until(lambda: caplog.text.count("was lost") > 1)
            gates[1].close()  # The other node's worker is held too, and must finish before its CPU is free.
            spread = run.result(timeout=1200)
        finally:
            for gate in gates:
                gate.close()

    assert caplog.text.count("was lost") >= 2
    assert (spread.photos.added, spread.photos.replaced, spread.photos.unchanged) == (PHOTOS - 2, 0, 1)
    assert spread.photos.skipped == alone.photos.skipped != []
    assert contents(tmp_path / "ray") == contents(tmp_path / "alone")
    files[5].unlink()  # With nothing left to detect, no worker is started.
    again = cli("index", photos, "-c", tmp_path / "ray", "--json", "--ray", cluster.address)
    assert again.json()["photos"]["unchanged"] == PHOTOS - 1


def test_workers_seek_a_video_s_frames_themselves(cluster, tiny_owlvit, tmp_path):
    write_clip(tmp_path / "clips/a.mp4", moving(30))
    (tmp_path / "names.txt").write_text("cat\ndog")
    options = {"weights": tiny_owlvit, "vocabulary": tmp_path / "names.txt", "regions": 4}
    index(tmp_path / "here", tmp_path / "clips", **options)
    index(tmp_path / "ray", tmp_path / "clips", distribute=on_ray(cluster.address), **options)
    with Collection(tmp_path / "here") as here, Collection(tmp_path / "ray") as there:
        assert here.counts().frames > 3
        assert list(here.photos()) == list(there.photos())
