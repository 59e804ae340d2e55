"""Whether a search would be answered now. /readyz and /v1/info both ask here, so they agree."""

import asyncio
import time
from contextlib import suppress

from service.engine import Engine
from service.search.searcher import Searcher
from store.errors import NotReadyError, WordpatchError
from store.manifest import MANIFEST

_PATIENCE_SECONDS = 30.0
_WAIT_PER_SECOND_LOST = 10
_LONGEST_WAIT_SECONDS = 30.0


class LoadingError(NotReadyError):
    """Nothing is wrong: the models take a while."""


class Readiness:
    """Callers share one check. A load that failed is repeated only after a wait, or when the manifest changes."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._check: asyncio.Future[Searcher | Exception] | None = None
        self._retry_at, self._checked_manifest = 0.0, 0

    async def searcher(self) -> Searcher:
        """Or the error that a search would get."""
        if self._check is None or (self._check.done() and self._is_due()):
            self._check = asyncio.ensure_future(asyncio.to_thread(self._load_and_ping))
        try:
            outcome = await asyncio.wait_for(asyncio.shield(self._check), _PATIENCE_SECONDS)
        except TimeoutError:
            raise LoadingError("The models are being loaded. The first start also downloads them.") from None
        if isinstance(outcome, Exception):
            raise outcome.with_traceback(None)
        return outcome

    def _is_due(self) -> bool:
        return time.monotonic() >= self._retry_at or self._manifest_time() != self._checked_manifest

    def _load_and_ping(self) -> Searcher | Exception:
        started, self._checked_manifest, self._retry_at = time.monotonic(), self._manifest_time(), 0.0
        try:
            searcher = self._engine.searcher()
        except (WordpatchError, OSError) as error:
            lost = time.monotonic() - started
            self._retry_at = time.monotonic() + min(_WAIT_PER_SECOND_LOST * lost, _LONGEST_WAIT_SECONDS)
            return error
        searcher.index.ping()
        return searcher

    def _manifest_time(self) -> int:
        with suppress(OSError):
            return (self._engine.directory / MANIFEST).stat().st_mtime_ns
        return 0
