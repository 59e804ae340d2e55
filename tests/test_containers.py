"""Commands that share a collection from PID namespaces of their own, as containers do."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

CONTAINER = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]
# The real entry point, with a command that holds a read transaction until its input ends.
READER = """
import os, pathlib, sys
from service import cli
from store.errors import UnavailableError
from store.lmdb.environment import open_environment

def read(prog_name):
    try:
        records = open_environment(pathlib.Path(sys.argv[1]), 1 << 20, False)
    except UnavailableError as error:
        sys.exit(print(error))
    with records.begin():
        print(os.getpid(), *sorted(line.split()[0] for line in records.readers().splitlines()[1:]), flush=True)
        sys.exit(int(sys.stdin.read() or 0))

cli.app = read
cli.main()
"""


@pytest.fixture
def start(tmp_path, pytestconfig):
    """Returns the container, and the line with its process id and those of LMDB's readers."""
    if not shutil.which("unshare") or subprocess.run([*CONTAINER, "true"], capture_output=True).returncode:
        pytest.skip("PID namespaces cannot be made here")
    with ExitStack() as running:

        def run(claims=str(tmp_path / "process-ids")):
            container = subprocess.Popen(
                [*CONTAINER, sys.executable, "-c", READER, tmp_path],
                cwd=pytestconfig.rootpath,
                env=os.environ | {"WORDPATCH_PROCESS_IDS": claims, "OMP_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            running.enter_context(container)
            running.callback(container.kill)
            return container, container.stdout.readline()

        yield run


def first_process(container):
    return psutil.Process(container.pid).children()[0]


def test_containers_start_in_any_order_and_outlive_each_other(start):
    (watch, first), (api, second) = start(), start()
    assert (first, second) == ("2 2\n", "3 2 3\n")
    first_process(api).kill()
    api.wait()
    api, third = start()
    assert third == "4 2 4\n"  # The killed reader is gone, and the living one is kept.
    first_process(api).send_signal(signal.SIGTERM)
    assert api.wait() == 128 + signal.SIGTERM
    watch.communicate("7")
    assert watch.returncode == 7


def test_a_container_without_a_unique_id_is_refused_and_told_why(start):
    assert start(claims="")[1] == "1 1\n"
    assert "same process id" in start(claims="")[1]
