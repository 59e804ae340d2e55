"""The makers' single-node server, on loopback."""

import os
import socket
import subprocess

from store.errors import UnavailableError
from store.index.milvus.server import server_at
from tests import waiting


def eventually(attempt, seconds=120):
    return waiting.eventually(attempt, passing_over=UnavailableError, seconds=seconds)


class MilvusProcess:
    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.uri, self.process = f"http://127.0.0.1:{port}", None
        self._command = [program, "server", "--data-dir", str(folder), "--host", "127.0.0.1", "--port", str(port)]

    @staticmethod
    def program():
        return os.environ.get("WORDPATCH_TEST_MILVUS")

    def start(self):
        if self.process is None:
            self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        eventually(lambda: self.process.poll() is not None or server_at(self.uri).call("get_server_version"))
        assert self.process.poll() is None, "milvus-lite did not start"

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
