"""Evaluations as jobs of a server."""

import json
from collections.abc import Callable

from pydantic import Field

from service.engine import Engine
from service.evaluation import EvaluationRequest, EvaluationResult, Outcome, evaluate
from service.jobs import BaseJob, JobQueue
from store.files import write_atomically
from store.progress import Progress

KEPT_FINISHED = 100
_RANKS = "ranks.json"


class Job(BaseJob):
    result: EvaluationResult | None = None
    name: str | None = Field(None, description="What the client called it, such as its file's name.")
    gallery: str | None = None
    queries: int | None = Field(None, description="How many were sent; null for the held-out pairs.")
    pairs: int | None = Field(None, description="How many held-out pairs at most; null if queries were sent.")
    probe: str | None = Field(None, description="The recipe and origin of the probe that was measured.")


class Jobs(JobQueue[Job, EvaluationRequest]):
    noun, job_type, request_type = "evaluation", Job, EvaluationRequest

    def __init__(self, engine: Engine, max_unfinished: int, searching: Callable[[], bool] = lambda: False) -> None:
        super().__init__(engine.directory / "jobs", max_unfinished, KEPT_FINISHED, searching)
        self._engine = engine

    def submit(self, request: EvaluationRequest, name: str | None = None) -> Job:
        self._engine.searcher()  # If there is nothing to evaluate yet, say so now.
        size = {"queries": len(request.queries)} if request.queries else {"pairs": request.pairs}
        return self._enqueue(Job.model_validate({"name": name, "gallery": request.gallery, **size}), request)

    def outcomes(self, job_id: str) -> list[Outcome]:
        self._require_done(job_id, "ranks")
        return [Outcome(**fields) for fields in json.loads(self._file(job_id, _RANKS).read_bytes())]

    def _execute(self, job: Job, request: EvaluationRequest, progress: Progress) -> None:
        card = self._engine.searcher().probe.card
        origin = "shipped" if card.shipped else f"trained on {len(card.trained_on):,} photos"
        job.probe = f"{card.recipe} recipe, {origin}"
        job.result, outcomes = evaluate(self._engine, request, progress)
        write_atomically(self._file(job.id, _RANKS), json.dumps([each.model_dump() for each in outcomes]).encode())
