"""Installs the project into the environment that runs this file, with the builds that suit the machine.

`python tools/install.py EXTRA`, in the project's folder. It needs only the standard library and pip.
The settings BUILDS and TORCH_INDEX are explained in docs/deploying.md.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path
from typing import Any

# An index that cannot be reached must not hold up the ordinary install. The timeouts are in seconds.
_IMPATIENT = {"UV_HTTP_RETRIES": "0", "UV_HTTP_CONNECT_TIMEOUT": "3", "UV_HTTP_TIMEOUT": "10"}


def main(extra: str) -> None:
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    if not _wants_cpu_builds(os.environ.get("BUILDS") or "auto"):
        _remove_cpu_builds()
        _pip("install", "--editable", f".[{extra}]")
        return
    needed = _requirements(project, extra)
    if not _version("torch"):
        _try_cpu_torch([each for each in needed if _name(each) in ("torch", "torchvision")])
    if _version("faiss-gpu"):
        _pip("uninstall", "--yes", "faiss-gpu")
    # pip cannot leave out one dependency of a project, so it is given the list.
    faiss = [each.partition(";")[0] for each in needed if _name(each) == "faiss-cpu"]
    _pip("install", *faiss, *(each for each in needed if not _name(each).startswith("faiss-")))
    _pip("install", "--no-deps", "--editable", ".")


def _wants_cpu_builds(builds: str) -> bool:
    """Elsewhere than on Linux, the ordinary builds are for CPUs. `auto` does not replace a faiss-gpu that is there."""
    if builds not in ("auto", "cpu", "gpu"):
        sys.exit(f"BUILDS must be auto, cpu or gpu, and not '{builds}'.")
    if sys.platform != "linux" or builds == "gpu":
        return False
    return builds == "cpu" or not (shutil.which("nvidia-smi") or _version("faiss-gpu"))


def _try_cpu_torch(requirements: list[str]) -> None:
    """uv knows where PyTorch publishes its CPU builds. pip later finds the requirements met, or else meets them."""
    index = os.environ.get("TORCH_INDEX")
    source = ["--default-index", index] if index else ["--torch-backend", "cpu"]
    install = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, *source, *requirements]
    installed = (
        _succeeds(sys.executable, "-m", "pip", "install", "--quiet", "uv")
        and _succeeds(*install, "--dry-run", env=os.environ | _IMPATIENT, capture_output=True)
        and _succeeds(*install)
    )
    if not installed:
        print("PyTorch's CPU build cannot be fetched, so the ordinary one is installed. It is larger.", flush=True)


def _remove_cpu_builds() -> None:
    """faiss-cpu and faiss-gpu write the same folder, so pip must start from neither."""
    if sys.platform != "linux":
        return
    unwanted = [name for name in ("torch", "torchvision") if _version(name).endswith("+cpu")]
    if unwanted := unwanted + (["faiss-cpu", "faiss-gpu"] if _version("faiss-cpu") else []):
        _pip("uninstall", "--yes", *unwanted)


def _requirements(project: dict[str, Any], extra: str) -> list[str]:
    """The dependencies, and those of the extra and of the extras that it names."""
    found, waiting = [], [*project["dependencies"], *project["optional-dependencies"][extra]]
    for requirement in waiting:
        if own := re.fullmatch(rf"{project['name']}\[(.*)\]", requirement):
            waiting += [each for name in own[1].split(",") for each in project["optional-dependencies"][name.strip()]]
        else:
            found.append(requirement)
    return found


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def _version(package: str) -> str:
    """Empty if it is not installed."""
    return next((found.version for found in metadata.distributions(name=package)), "")


def _pip(*arguments: str) -> None:
    if not _succeeds(sys.executable, "-m", "pip", "--disable-pip-version-check", *arguments):
        sys.exit(1)  # pip has said why.


def _succeeds(*command: str, **options: Any) -> bool:
    return subprocess.run(command, **options).returncode == 0


if __name__ == "__main__":
    main(sys.argv[1])
