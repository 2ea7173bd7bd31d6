"""The task over HTTP: the page's files, and one address under `/api/` for each method of `Sessions`."""

import asyncio
import json
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from pydantic import Field

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_TABLE_BYTES
from gensearch_study.files import Checked, checked
from gensearch_study.task.origins import Origins
from gensearch_study.task.records import Calibration, FinishedDrawing, ParticipantId, Response, Seconds
from gensearch_study.task.sessions import ContinuedElsewhereError, Sessions, Visitor
from gensearch_study.task.settings import PROCEDURE

_PAGE_FOLDER = Path(__file__).with_name("web")
# Python's own table of types comes from the registry on Windows, where .js may be plain text, which no browser runs.
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGE_SETTINGS = (PROCEDURE - {"matched", "seed"}) | {"title", "consent", "instructions", "question", "id_parameters"}
_IDLE_SECONDS = 75  # after which an unused connection is closed

log = logging.getLogger(__name__)
# A request that is not HTTP is no fault of the server's, so it prints no traceback.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class _Request(Checked):
    """The body of a call. Each subclass adds its fields, and names the method of `Sessions` that answers it."""

    participant: ParticipantId
    page: str = Field("", max_length=100)
    screen: str = Field("", max_length=100)

    @property
    def visitor(self) -> Visitor:
        return Visitor(self.page, self.screen)

    def answer(self, sessions: Sessions) -> dict[str, Any]:
        raise NotImplementedError


class _Progress(_Request):
    def answer(self, sessions: Sessions) -> dict[str, Any]:
        return sessions.progress(self.participant)


class _Consent(_Request):
    def answer(self, sessions: Sessions) -> dict[str, Any]:
        return sessions.consent(self.participant, self.visitor)


class _Resume(_Request):
    def answer(self, sessions: Sessions) -> dict[str, Any]:
        return sessions.resume(self.participant, self.visitor)


class _Calibrate(_Request):
    calibration: Calibration

    def answer(self, sessions: Sessions) -> dict[str, Any]:
        return sessions.calibrate(self.participant, self.calibration, self.visitor)


class _Begin(_Request):
    index: int
    elapsed: Seconds | None = None

    def answer(self, sessions: Sessions) -> dict[str, Any]:
        return sessions.begin(self.participant, self.index, self.visitor, self.elapsed)


class _Checkpoint(_Request):
    index: int
    elapsed: Seconds
    drawing: FinishedDrawing | None = None

    def answer(self, sessions: Sessions) -> dict[str, Any]:
        return sessions.checkpoint(self.participant, self.index, self.elapsed, self.drawing, self.visitor)


class _Save(_Request):
    index: int
    response: Response

    def answer(self, sessions: Sessions) -> dict[str, Any]:
        return sessions.save(self.participant, self.index, self.response, self.visitor)


_CALLS: dict[str, type[_Request]] = {
    "progress": _Progress,
    "consent": _Consent,
    "resume": _Resume,
    "calibrate": _Calibrate,
    "begin": _Begin,
    "checkpoint": _Checkpoint,
    "trial": _Save,
}


async def serve(sessions: Sessions, origins: Origins, host: str, port: int, on_ready: Callable[[int], None]) -> None:
    """Serve the task until this coroutine is cancelled.

    Args:
        sessions: The task, whose folder the caller has claimed.
        origins: The pages that may call it.
        host: The address to listen on.
        port: The port, or 0 for a free one.
        on_ready: Called with the port once the server listens.

    Raises:
        InputError: If the address cannot be listened on.
    """
    app = make_app(sessions, origins)
    runner = web.AppRunner(
        app, access_log=None, logger=log, auto_decompress=False, keepalive_timeout=_IDLE_SECONDS, shutdown_timeout=1
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, ValueError) as error:
            raise InputError(f"cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}") from None
        on_ready(runner.addresses[0][1])
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()


def make_app(sessions: Sessions, origins: Origins) -> web.Application:
    """Return the aiohttp application of a task, which answers only the pages that `origins` admits."""
    app = web.Application(middlewares=[origins.check], client_max_size=MAX_TABLE_BYTES)
    app.on_response_prepare.append(partial(_add_headers, origins))
    app.router.add_get("/", partial(_send_file, _PAGE_FOLDER / "task.html"))
    for path in _PAGE_FOLDER.iterdir():
        if path.suffix in _CONTENT_TYPES:
            app.router.add_get(f"/{path.name}", partial(_send_file, path))
    app.router.add_get("/api/settings", partial(_send_settings, sessions))
    for name, kind in _CALLS.items():
        app.router.add_post(f"/api/{name}", partial(_answer_call, sessions, kind))
    return app


async def _send_file(path: Path, _: web.Request) -> web.Response:
    return web.Response(body=path.read_bytes(), content_type=_CONTENT_TYPES[path.suffix], charset="utf-8")


async def _send_settings(sessions: Sessions, _: web.Request) -> web.Response:
    return web.json_response(sessions.settings.model_dump(include=_PAGE_SETTINGS))


async def _answer_call(sessions: Sessions, kind: type[_Request], request: web.Request) -> web.Response:
    # A foreign page can send other types without the browser asking this server first.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType
    body = await request.read()
    try:
        # Saving waits for the disk, and other participants must not wait with it.
        reply = await asyncio.to_thread(lambda: _parse(kind, body).answer(sessions))
    except ContinuedElsewhereError as error:
        return web.json_response({"error": str(error)}, status=web.HTTPConflict.status_code)
    except InputError as error:
        return web.json_response({"error": str(error)}, status=web.HTTPBadRequest.status_code)
    return web.json_response(reply)


def _parse(kind: type[_Request], body: bytes) -> _Request:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        raise InputError("the request is not valid JSON") from None
    return checked(kind, fields)


async def _add_headers(origins: Origins, _: web.Request, response: web.StreamResponse) -> None:
    may_embed = " ".join(["'self'", *origins.listed])
    response.headers["Content-Security-Policy"] = f"default-src 'self'; img-src data:; frame-ancestors {may_embed}"
    response.headers["Referrer-Policy"] = "same-origin"  # the address holds the participant's id
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Cache-Control"] = "no-store"
