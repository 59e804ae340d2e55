"""Who sent a request, and whether they still wait for its answer."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request
from starlette.requests import ClientDisconnect

Result = TypeVar("Result")


def client_of(request: Request) -> str:
    return request.client.host if request.client else ""


async def while_connected(request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    """Cancels the work if the client leaves. The request's body must have been read."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(_disconnection(request))
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise leaving.exception() or ClientDisconnect()
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


async def run_if_connected(request: Request, limiter: CapacityLimiter, work: Callable[[], Result]) -> Result:
    """For work in a thread that cannot be interrupted. It is not begun if the client has left before its turn."""
    async with limiter:
        if await request.is_disconnected():
            raise ClientDisconnect
        return await to_thread.run_sync(work)


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
