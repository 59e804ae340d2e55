"""The parts of a running server, as the routes reach them."""

from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Request

from service.api.metrics import Metrics
from service.api.scheduling.batching import Batcher
from service.engine import Engine
from service.evaluation.jobs import Jobs
from service.operations.uploads import Uploads
from service.settings import Settings


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.metrics = settings, Metrics()
        self.engine = Engine(settings.collection, settings.device, settings.runtime, self.metrics.timed)
        self.batcher = Batcher(self.engine, self.metrics, settings.max_queue)
        self.jobs = Jobs(self.engine, settings.max_jobs, self.batcher.busy)
        self.uploads = Uploads(self.engine, settings.max_upload_pixels, settings.writer_wait)
        # A decoded photo can take hundreds of megabytes, so few are open at once.
        self.cropping, self.uploading = CapacityLimiter(4), CapacityLimiter(2)


async def _state(request: Request) -> State:
    state: State = request.app.state.wordpatch
    return state


Server = Annotated[State, Depends(_state)]
