"""The parts of a running server, as the routes reach them."""

from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Request

from service.api.guards.keys import may_see_paths
from service.api.hints import complete_commands
from service.api.metrics import Metrics
from service.api.readiness import Readiness
from service.api.scheduling.scheduler import Scheduler
from service.datasets.jobs import FindJobs
from service.engine import Engine
from service.evaluation.jobs import Jobs
from service.operations.catalogue import Catalogue
from service.operations.editing import PhotoEditor
from service.operations.extraction import LazyExtractor
from service.operations.uploads import Uploads
from service.settings import Settings


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.metrics = settings, Metrics()
        self.engine = Engine(settings.collection.absolute(), settings.device, settings.runtime, self.metrics.timed)
        self.scheduler = Scheduler(self.engine, self.metrics, settings.max_queue)
        self.readiness = Readiness(self.engine)
        self.catalogue = Catalogue(lambda: self.engine.collection)
        self.jobs = Jobs(self.engine, settings.max_jobs, self.scheduler.busy)
        self.finds = FindJobs(self.engine, settings.max_jobs, self.scheduler.busy)
        self.extractor = LazyExtractor(self.engine, settings.max_upload_pixels)
        self.uploads = Uploads(self.engine, self.extractor, settings.writer_wait)
        self.editor = PhotoEditor(self.engine, settings.writer_wait)
        self.editing = CapacityLimiter(4)  # Edits may wait for the writer's lock, and must leave threads for reads.
        # A decoded photo can take hundreds of megabytes, so few are open at once.
        self.cropping, self.uploading = CapacityLimiter(4), CapacityLimiter(2)

    def reword(self, request: Request, message: str) -> str:
        """A message as this request's client should read it."""
        return complete_commands(message, self.engine.directory, may_see_paths(request, self.settings))


async def _state(request: Request) -> State:
    state: State = request.app.state.wordpatch
    return state


Server = Annotated[State, Depends(_state)]
