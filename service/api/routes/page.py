"""Serving the page."""

import hashlib
import mimetypes
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",
    "media-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # The browser then refuses to read any string as markup.
)
_HEADERS = {"Content-Security-Policy": "; ".join(_POLICY), "Referrer-Policy": "no-referrer"}
_FOLDER = Path(__file__).parents[2] / "page"
_ASK_AGAIN, _KEEP = {"Cache-Control": "no-cache"}, {"Cache-Control": "max-age=31536000, immutable"}


class _Files(StaticFiles):
    """Their addresses hold a digest of them all, so browsers can keep them, and never mix old modules with new."""

    version = ""

    def index(self) -> str:
        files = sorted(file for file in _FOLDER.rglob("*") if file.is_file())
        self.version = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]
        return (_FOLDER / "index.html").read_text("utf-8").replace('"static/', f'"static/{self.version}/')

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # During an upgrade, another replica may have sent the page.
        is_own = scope["path_params"]["version"] == self.version
        response.headers.update(_HEADERS | (_KEEP if is_own else _ASK_AGAIN))
        return response


def install(app: FastAPI) -> None:
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse to run.
    files = _Files(directory=_FOLDER)
    app.mount("/static/{version}", files)

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    def page() -> Response:
        return HTMLResponse(files.index(), headers=_HEADERS | _ASK_AGAIN)
