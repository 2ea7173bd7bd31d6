"""The HTTP port: its addresses, and its start and stop."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from gensearch_models.matching import WEIGHTS_BYTES, bytes_downloading
from gensearch_server.config import Config
from gensearch_server.http import openapi
from gensearch_server.http.bodies import Bodies
from gensearch_server.http.calls import Code, HttpCall, as_json, refusal
from gensearch_server.http.examples import page_examples
from gensearch_server.http.origins import Origins
from gensearch_server.http.routes import Route
from gensearch_server.rpc.calls import has_token, logged, refuse_token, request_id_of
from gensearch_server.waiting import cancel_all

PAGE = Path(__file__).with_name("page")
_IDLE_SECONDS = 75  # for which a connection is kept open between requests
_SHUTDOWN_SECONDS = 0.1  # aiohttp's own wait for open calls, which `stop` has already ended
log = logging.getLogger(__name__)
# What is not HTTP gets its 400. It is no fault of the server's, and the traceback would quote the client's headers.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class HttpListener:
    """Serves the routes, the page and its data, the OpenAPI description and health.

    Only the routes need the token, since nothing else holds anything of any user's.

    Args:
        config: The server's settings.
        routes: The addresses that RPCs answer.
        is_serving: Says whether the server has a worker.
    """

    def __init__(self, config: Config, routes: list[Route], is_serving: Callable[[], bool]) -> None:
        self._config = config
        self._is_serving = is_serving
        self._bodies = Bodies()
        self._open_calls: set[asyncio.Task[Any]] = set()
        self._is_stopping = False

        origins = Origins(config)
        app = web.Application(middlewares=[origins.check, _unknown_addresses])
        app.on_response_prepare.append(origins.add_headers)
        app.add_routes(web.route(route.verb, route.path, partial(self._answer, route)) for route in routes)
        app.router.add_get("/v1/health", self._health)
        app.router.add_get("/openapi.json", partial(_fixed, openapi.describe(routes)))
        app.router.add_get("/examples.json", partial(_fixed, page_examples()))
        app.router.add_get("/download.json", _download)
        for path in PAGE.iterdir():
            app.router.add_get(f"/{path.name.removesuffix('index.html')}", partial(_file, path))
        self._runner = web.AppRunner(
            app,
            access_log=None,
            logger=log,
            auto_decompress=False,
            handler_cancellation=True,  # a client that leaves ends its search
            keepalive_timeout=_IDLE_SECONDS,
            shutdown_timeout=_SHUTDOWN_SECONDS,
        )

    async def start(self, port: int) -> str:
        """Listen on this port, or on any free one if it is 0, and give the URL."""
        await self._runner.setup()
        tls = self._config.tls_context()
        await web.TCPSite(self._runner, self._config.host, port, ssl_context=tls).start()
        scheme = "https" if tls else "http"
        bound_port = self._runner.addresses[0][1]
        return f"{scheme}://{self._config.address(bound_port)}"

    async def stop(self, seconds: float) -> None:
        """Refuse new calls, and give open ones so long. As in gRPC, a second stop can cut the first short."""
        self._is_stopping = True
        if self._open_calls:
            await asyncio.wait(self._open_calls, timeout=seconds)
        await cancel_all(self._open_calls)

    async def close(self) -> None:
        """Close the port."""
        await self._runner.cleanup()

    async def _answer(self, route: Route, request: web.Request) -> web.StreamResponse:
        async def respond(_: object, call: Any) -> web.StreamResponse:
            message = route.request()
            await self._bodies.fill(message, request)
            if route.as_event is not None:
                events: web.StreamResponse = call.stream(route.as_event)
                await route.answer(message, call)
                return events
            reply = await route.answer(message, call)
            return web.json_response(text=await as_json(reply), headers=call.headers)

        if self._is_stopping:
            return refusal(Code.UNAVAILABLE, "the server is stopping")
        answer = respond if has_token(request.headers, self._config.token) else refuse_token
        call = logged(answer, route.name, request_id_of(request.headers))
        task = asyncio.create_task(call(None, HttpCall(request)))
        self._open_calls.add(task)
        task.add_done_callback(self._open_calls.discard)
        response: web.StreamResponse = await task
        return response

    async def _health(self, _: web.Request) -> web.Response:
        if self._is_serving() and not self._is_stopping:
            return web.json_response({"status": "SERVING"})
        return refusal(Code.UNAVAILABLE, "the server has no worker, or is stopping")


@web.middleware
async def _unknown_addresses(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
        words = f"there is no {request.method} {request.path:.100}; /openapi.json lists the calls"
        return refusal(Code.NOT_FOUND, words, error.status)


async def _fixed(content: object, _: web.Request) -> web.Response:
    return web.json_response(content)


async def _download(_: web.Request) -> web.Response:
    """How far this machine has got with downloading SigLIP, for the page to show. It is null at any other time."""
    received = await asyncio.to_thread(bytes_downloading)
    if received is None:
        return web.json_response(None)
    return web.json_response({"received_bytes": received, "total_bytes": WEIGHTS_BYTES})


async def _file(path: Path, _: web.Request) -> web.StreamResponse:
    return web.FileResponse(path)
