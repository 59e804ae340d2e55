"""Evaluation jobs. All their state is in the collection's folder, so they outlive a server and replicas share them."""

import json
import logging
import re
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from service.engine import Engine
from service.evaluation import EvaluationRequest, EvaluationResult, Outcome, evaluate
from store.errors import NotFoundError, OverloadedError, WordpatchError
from store.files import write_atomically

KEPT_FINISHED = 100
_UNFINISHED = ("queued", "running")
_POLL_SECONDS = 2.0
_SECONDS_BETWEEN_SAVES = 0.25
log = logging.getLogger("wordpatch")


class JobProgress(BaseModel):
    done: int = 0
    total: int = 0


class Job(BaseModel):
    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    status: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    progress: JobProgress = JobProgress()
    result: EvaluationResult | None = None
    error: str | None = None
    name: str | None = Field(None, description="What the client called it, such as its file's name.")
    gallery: str | None = None
    queries: int | None = Field(None, description="How many were sent; null for the held-out pairs.")
    pairs: int | None = Field(None, description="How many held-out pairs at most; null if queries were sent.")
    probe: str | None = Field(None, description="The recipe and origin of the probe that was measured.")


class _InterruptedError(Exception):
    pass


class Jobs:
    """Runs one job at a time. `searching` says whether queries are waiting, which then get most of the time."""

    def __init__(self, engine: Engine, max_unfinished: int, searching: Callable[[], bool] = lambda: False) -> None:
        self._engine, self._max_unfinished, self._searching = engine, max_unfinished, searching
        self._folder = engine.directory / "jobs"
        self._wake, self._stopping, self._submitting = threading.Event(), threading.Event(), threading.Lock()
        self._worker = threading.Thread(target=self._work, name="jobs", daemon=True)

    def start(self) -> None:
        self._worker.start()

    def stop(self) -> None:
        """A running job goes back to the queue."""
        self._stopping.set()
        self._wake.set()
        self._worker.join(timeout=10)

    def submit(self, request: EvaluationRequest, name: str | None = None) -> Job:
        self._engine.searcher()  # If there is nothing to evaluate yet, say so now.
        with self._submitting:
            jobs = self.all()
            if sum(job.status in _UNFINISHED for job in jobs) >= self._max_unfinished:
                raise OverloadedError(f"{self._max_unfinished} evaluations are already waiting or running.")
            for old in [job for job in jobs if job.status not in _UNFINISHED][KEPT_FINISHED - 1 :]:
                shutil.rmtree(self._folder / old.id, ignore_errors=True)
            size = {"queries": len(request.queries)} if request.queries else {"pairs": request.pairs}
            job = Job.model_validate({"name": name, "gallery": request.gallery, **size})
            (self._folder / job.id).mkdir(parents=True)
            write_atomically(self._folder / job.id / "request.json", request.model_dump_json().encode())
            self._save(job)
        self._wake.set()
        return job

    def all(self) -> list[Job]:
        """Newest first."""
        jobs = []
        for folder in self._folder.glob("*"):
            with suppress(NotFoundError):
                jobs.append(self.get(folder.name))
        return sorted(jobs, key=lambda job: job.created, reverse=True)

    def get(self, job_id: str) -> Job:
        try:
            job = Job.model_validate_json(self._file(job_id, "job.json").read_bytes())
        except (OSError, ValidationError):
            raise NotFoundError("There is no such evaluation.") from None
        if self._file(job_id, "cancelled").exists():
            job.status, job.result = "cancelled", None
        return job

    def outcomes(self, job_id: str) -> list[Outcome]:
        if (status := self.get(job_id).status) != "done":
            raise NotFoundError(f"The evaluation is {status}, so it has no ranks.")
        return [Outcome(**fields) for fields in json.loads(self._file(job_id, "ranks.json").read_bytes())]

    def cancel(self, job_id: str) -> Job:
        """A marker file, since another process may be the one that runs the job."""
        if self.get(job_id).status in _UNFINISHED:
            self._file(job_id, "cancelled").touch()
        return self.get(job_id)

    def _file(self, job_id: str, name: str) -> Path:
        if not re.fullmatch("[0-9a-f]{16}", job_id):
            raise NotFoundError("There is no such evaluation.")
        return self._folder / job_id / name

    def _save(self, job: Job) -> None:
        write_atomically(self._file(job.id, "job.json"), job.model_dump_json().encode())

    def _work(self) -> None:
        finished: set[str] = set()
        while not self._stopping.is_set():
            self._wake.clear()
            present = {folder.name for folder in self._folder.glob("*")}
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
            log.error("Evaluation %s cannot be saved, and will be tried again: %s", job_id, error)

    def _run(self, job: Job) -> None:
        job.status = "running"
        self._save(job)
        saved = stepped = time.monotonic()

        def report(_: str, done: int, total: int) -> None:
            nonlocal saved, stepped
            job.progress = JobProgress(done=done, total=total)
            if self._searching():
                self._stopping.wait(min(4 * (time.monotonic() - stepped), 1.0))
            if self._stopping.is_set() or self._file(job.id, "cancelled").exists():
                raise _InterruptedError
            if (stepped := time.monotonic()) - saved > _SECONDS_BETWEEN_SAVES:
                self._save(job)
                saved = stepped

        try:
            request = EvaluationRequest.model_validate_json(self._file(job.id, "request.json").read_bytes())
            card = self._engine.searcher().probe.card
            origin = "shipped" if card.shipped else f"trained on {len(card.trained_on):,} photos"
            job.probe = f"{card.recipe} recipe, {origin}"
            job.result, outcomes = evaluate(self._engine, request, report)
            ranks = json.dumps([outcome.model_dump() for outcome in outcomes])
            write_atomically(self._file(job.id, "ranks.json"), ranks.encode())
            job.status = "done"
        except _InterruptedError:
            job.status = "queued"
        except WordpatchError as error:
            job.status, job.error = "failed", str(error)
        except Exception:
            log.exception("Evaluation %s failed", job.id)
            job.status, job.result, job.error = "failed", None, "The evaluation failed; the server's log says why."
        self._save(job)
