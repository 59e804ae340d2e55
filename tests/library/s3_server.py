"""SeaweedFS on loopback, with made-up credentials. Its S3 gateway is a process of its own, which a test may stop."""

import json
import socket
import subprocess
from contextlib import ExitStack

from tests.waiting import eventually

KEY, SECRET = "made-up-key", "made-up-secret"
_PORTS = ("master.port", "volume.port", "filer.port", "port")
_LOOPBACK = "127.0.0.1"


class S3Server:
    def __init__(self, folder):
        self._folder, self._processes = folder, {}
        with ExitStack() as held:
            names = [name + suffix for name in _PORTS for suffix in ("", ".grpc")]
            self._ports = {
                name: held.enter_context(socket.create_server((_LOOPBACK, 0))).getsockname()[1] for name in names
            }
        self.endpoint = f"http://{_LOOPBACK}:{self._ports['port']}"
        user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))

    def environment(self):
        """The client then looks nowhere else for credentials or settings."""
        return {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(self._folder / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(self._folder / "none"),
            "BOTO_CONFIG": str(self._folder / "none"),
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "*",
        }

    def start(self):
        ports = [f"-{name}={port}" for name, port in self._ports.items() if not name.startswith("port")]
        quiet = ["-master.telemetry=false", "-master.peers=none", "-filer.localSocket=filer.sock"]
        small = ["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]
        self._run("server", "filer.port.grpc", "-dir=.", f"-ip={_LOOPBACK}", "-filer", *ports, *quiet, *small)
        self.start_gateway()

    def start_gateway(self):
        ports = self._ports
        filer = f"-filer={_LOOPBACK}:{ports['filer.port']}.{ports['filer.port.grpc']}"
        own = [f"-port={ports['port']}", f"-port.grpc={ports['port.grpc']}", "-port.iceberg=0", "-localSocket=s3.sock"]
        self._run("s3", "port", "-config=s3.json", filer, *own)

    def stop_gateway(self):
        self._stop("s3")

    def stop(self):
        for command in list(self._processes):
            self._stop(command)

    def _stop(self, command):
        if process := self._processes.pop(command, None):
            process.kill()
            process.wait()

    def _run(self, command, port, *options):
        with (self._folder / f"{command}.log").open("a") as log:
            arguments = ["weed", "-logtostderr", command, f"-ip.bind={_LOOPBACK}", *options]
            process = self._processes[command] = subprocess.Popen(arguments, cwd=self._folder, stdout=log, stderr=log)

        def is_listening():
            assert process.poll() is None, (self._folder / f"{command}.log").read_text()
            with socket.create_connection((_LOOPBACK, self._ports[port])):
                return True

        eventually(is_listening, passing_over=OSError)
