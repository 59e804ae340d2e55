"""Background jobs. All their state is in the collection's folder, so they outlive a server and replicas share them."""

import logging
import re
import secrets
import shutil
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, Literal, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from store.errors import NotFoundError, OverloadedError, WordpatchError
from store.files import write_atomically
from store.progress import Progress

KEPT_FINISHED = 100
KEPT_BYTES = 1 << 30
_ID = re.compile("[0-9a-f]{16}")
_UNFINISHED = ("queued", "running")
_POLL_SECONDS = 2.0
_SECONDS_BETWEEN_SAVES = 0.25
_SECONDS_TO_ACCEPT = 60
log = logging.getLogger("wordpatch")


class JobProgress(BaseModel):
    stage: str = Field("", description="What is being counted, such as Finding or Outlining.")
    done: int = 0
    total: int = 0


class BaseJob(BaseModel):
    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    status: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    progress: JobProgress = JobProgress()
    result: BaseModel | None = None
    error: str | None = None


JobType = TypeVar("JobType", bound=BaseJob)
RequestType = TypeVar("RequestType", bound=BaseModel)


class _InterruptedError(Exception):
    pass


class JobQueue(ABC, Generic[JobType, RequestType]):
    """Runs the jobs of one kind, one at a time. Each has a subfolder of `folder`.

    `searching` says whether queries are waiting, which then get most of the time.
    """

    noun: str
    job_type: type[JobType]
    request_type: type[RequestType]

    def __init__(self, folder: Path, max_unfinished: int, searching: Callable[[], bool]) -> None:
        self._folder, self._searching = folder, searching
        self._max_unfinished = max_unfinished
        self._wake, self._stopping, self._submitting = threading.Event(), threading.Event(), threading.Lock()
        self._worker = threading.Thread(target=self._work, name=f"{self.noun}s", daemon=True)

    def start(self) -> None:
        self._worker.start()

    def stop(self) -> None:
        """A running job goes back to the queue."""
        self._stopping.set()
        self._wake.set()
        self._worker.join(timeout=10)

    def all(self) -> list[JobType]:
        """Newest first."""
        jobs = []
        for job_id in self._ids():
            with suppress(NotFoundError):
                jobs.append(self.get(job_id))
        return sorted(jobs, key=lambda job: job.created, reverse=True)

    def get(self, job_id: str) -> JobType:
        try:
            job = self.job_type.model_validate_json(self._file(job_id, "job.json").read_bytes())
        except (OSError, ValidationError):
            raise NotFoundError(f"There is no such {self.noun}.") from None
        if self._file(job_id, "cancelled").exists():
            job.status, job.result = "cancelled", None
        return job

    def cancel(self, job_id: str) -> JobType:
        """A marker file, since another process may be the one that runs the job."""
        if self.get(job_id).status in _UNFINISHED:
            self._file(job_id, "cancelled").touch()
        return self.get(job_id)

    @abstractmethod
    def _execute(self, job: JobType, request: RequestType, progress: Progress) -> None:
        """Do the work, and set the job's result."""

    def _enqueue(self, job: JobType, request: RequestType) -> JobType:
        with self._submitting:
            jobs = self.all()
            if sum(other.status in _UNFINISHED for other in jobs) >= self._max_unfinished:
                raise OverloadedError(f"{self._max_unfinished} {self.noun}s are already waiting or running.")
            try:
                (self._folder / job.id).mkdir(parents=True)
                write_atomically(self._file(job.id, "request.json"), request.model_dump_json().encode())
                self._save(job)
            except BaseException:
                shutil.rmtree(self._folder / job.id, ignore_errors=True)
                raise
            self._delete_oldest([other.id for other in jobs if other.status not in _UNFINISHED])
            self._delete_abandoned()
        self._wake.set()
        return job

    def _delete_oldest(self, finished: list[str]) -> None:
        """Make room for one more job. `finished` is newest first."""
        size = 0
        for count, job_id in enumerate(finished, start=1):
            with suppress(OSError):  # Another replica is deleting it.
                size += sum(file.stat().st_size for file in (self._folder / job_id).iterdir())
            if count >= KEPT_FINISHED or size > KEPT_BYTES:
                shutil.rmtree(self._folder / job_id, ignore_errors=True)

    def _delete_abandoned(self) -> None:
        """The folders of jobs that a killed server never accepted. Another replica may be filling a fresh one."""
        for job_id in self._ids():
            with suppress(OSError):
                age = time.time() - (self._folder / job_id).stat().st_mtime
                if age > _SECONDS_TO_ACCEPT and not self._file(job_id, "job.json").exists():
                    shutil.rmtree(self._folder / job_id)

    def _require_done(self, job_id: str, product: str) -> JobType:
        if (job := self.get(job_id)).status != "done":
            raise NotFoundError(f"The {self.noun} is {job.status}, so it has no {product}.")
        return job

    def _ids(self) -> set[str]:
        return {folder.name for folder in self._folder.glob("*") if _ID.fullmatch(folder.name)}

    def _file(self, job_id: str, name: str) -> Path:
        if not _ID.fullmatch(job_id):
            raise NotFoundError(f"There is no such {self.noun}.")
        return self._folder / job_id / name

    def _save(self, job: JobType) -> None:
        write_atomically(self._file(job.id, "job.json"), job.model_dump_json().encode())

    def _work(self) -> None:
        finished: set[str] = set()
        while not self._stopping.is_set():
            self._wake.clear()
            present = self._ids()
            for job in reversed(self.all()) if present - finished else ():
                if job.status not in _UNFINISHED:
                    finished.add(job.id)
                elif not self._stopping.is_set():
                    self._claim(job.id)
            finished &= present
            self._wake.wait(_POLL_SECONDS)

    def _claim(self, job_id: str) -> None:
        """A job marked as running whose lock is free lost its server."""
        try:
            with FileLock(self._file(job_id, "lock"), timeout=0):
                if (job := self.get(job_id)).status in _UNFINISHED:
                    self._run(job)
        except (Timeout, NotFoundError):
            pass
        except OSError as error:
            log.error("The %s %s cannot be saved, and will be tried again: %s", self.noun, job_id, error)

    def _run(self, job: JobType) -> None:
        job.status = "running"
        self._save(job)
        saved = stepped = time.monotonic()

        def report(stage: str, done: int, total: int) -> None:
            nonlocal saved, stepped
            is_new, job.progress = stage != job.progress.stage, JobProgress(stage=stage, done=done, total=total)
            if self._searching():
                self._stopping.wait(min(4 * (time.monotonic() - stepped), 1.0))
            if self._stopping.is_set() or self._file(job.id, "cancelled").exists():
                raise _InterruptedError
            if (stepped := time.monotonic()) - saved > _SECONDS_BETWEEN_SAVES or is_new:
                self._save(job)
                saved = stepped

        try:
            request = self.request_type.model_validate_json(self._file(job.id, "request.json").read_bytes())
            self._execute(job, request, report)
            job.status = "done"
        except _InterruptedError:
            job.status = "queued"
        except WordpatchError as error:
            job.status, job.result, job.error = "failed", None, str(error)
        except Exception:
            log.exception("The %s %s failed", self.noun, job.id)
            job.status, job.result, job.error = "failed", None, f"The {self.noun} failed; the server's log says why."
        self._save(job)
