"""Evaluations as jobs of a server."""

import json
from collections.abc import Callable

from pydantic import Field, RootModel

from service.engine import Engine
from service.evaluation import EvaluationRequest, EvaluationResult, Outcome, evaluate
from service.evaluation.boxes.evaluating import measure
from service.evaluation.boxes.schemas import BoxEvaluation, BoxFigures, BoxRequest
from service.jobs import BaseJob, JobQueue
from service.labels import read_instances
from service.sent_files import sent_file
from service.validation import Request
from store.errors import NotFoundError
from store.files import write_atomically
from store.progress import Progress

_RANKS, _REPORT = "ranks.json", "report.json"


class Job(BaseJob):
    result: EvaluationResult | None = None
    boxes: BoxFigures | None = Field(None, description="In place of `result`, against boxes: the mean of the classes.")
    name: str | None = Field(None, description="What the client called it, such as its file's name.")
    gallery: str | None = None
    queries: int | None = Field(None, description="How many were sent; null for the held-out pairs.")
    pairs: int | None = Field(None, description="How many held-out pairs at most; null if queries were sent.")
    probe: str | None = Field(None, description="The recipe and origin of the probe that was measured.")


class _SentBoxes(Request):
    """`instances` is the text of the label file."""

    instances: str
    request: BoxRequest


class _Work(RootModel[EvaluationRequest | _SentBoxes]):
    pass


class Jobs(JobQueue[Job, _Work]):
    noun, job_type, request_type = "evaluation", Job, _Work

    def __init__(self, engine: Engine, max_unfinished: int, searching: Callable[[], bool] = lambda: False) -> None:
        super().__init__(engine.directory / "jobs", max_unfinished, searching)
        self._engine = engine

    def submit(self, request: EvaluationRequest, name: str | None = None) -> Job:
        self._engine.searcher()  # If there is nothing to evaluate yet, say so now.
        size = {"queries": len(request.queries)} if request.queries else {"pairs": request.pairs}
        return self._enqueue(Job.model_validate({"name": name, "gallery": request.gallery, **size}), _Work(request))

    def submit_boxes(self, instances: str, request: BoxRequest, name: str) -> Job:
        self._engine.searcher().require_calibration()
        job = Job.model_validate({"name": name, "queries": len(request.queries)})
        return self._enqueue(job, _Work(_SentBoxes(instances=instances, request=request)))

    def get(self, job_id: str) -> Job:
        job = super().get(job_id)
        job.boxes = job.boxes if job.status == "done" else None
        return job

    def outcomes(self, job_id: str) -> list[Outcome]:
        if self._require_done(job_id, "ranks").boxes:
            raise NotFoundError("An evaluation against boxes has a report, and no ranks.")
        return [Outcome(**fields) for fields in json.loads(self._file(job_id, _RANKS).read_bytes())]

    def report(self, job_id: str) -> BoxEvaluation:
        """Without the misses of photos that have been removed since."""
        if not self._require_done(job_id, "report").boxes:
            raise NotFoundError("Only an evaluation against boxes has a report. This one has ranks.")
        report = BoxEvaluation.model_validate_json(self._file(job_id, _REPORT).read_bytes())
        for misses in (report.missed, report.wrong):
            patches = self._engine.collection.patches(miss.id for miss in misses)
            misses[:] = [miss for miss, patch in zip(misses, patches, strict=True) if patch]
        return report

    def _execute(self, job: Job, request: _Work, progress: Progress) -> None:
        card = self._engine.searcher().probe.card
        origin = "shipped" if card.shipped else f"trained on {len(card.trained_on):,} photos"
        job.probe = f"{card.recipe} recipe, {origin}"
        if isinstance(work := request.root, _SentBoxes):
            with sent_file(work.instances.encode("utf-8-sig"), job.name or "") as path:
                labels = read_instances(path, self._engine.collection, sent=True)
            report = measure(self._engine, labels, work.request, progress)
            write_atomically(self._file(job.id, _REPORT), report.model_dump_json().encode())
            job.boxes = report.mean
        else:
            job.result, outcomes = evaluate(self._engine, work, progress)
            write_atomically(self._file(job.id, _RANKS), json.dumps([each.model_dump() for each in outcomes]).encode())
