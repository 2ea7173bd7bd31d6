"""Which web pages may call the server. Any page that its user opens can send requests to a loopback port."""

from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from gensearch_proto.transport import REQUEST_ID_HEADER, is_loopback
from gensearch_server.config import Config
from gensearch_server.http.calls import Code, refusal

_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, DELETE",
    "Access-Control-Allow-Headers": f"Authorization, Content-Type, {REQUEST_ID_HEADER}",
    "Access-Control-Allow-Private-Network": "true",
    "Access-Control-Max-Age": "600",
}
_ALWAYS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
    "Vary": "Origin",
}


class Origins:
    """Refuses requests from pages that `--allow-origin` does not list, and tells browsers which are listed."""

    def __init__(self, config: Config) -> None:
        self._listed = config.allowed_origins
        self._hosts = {urlsplit(origin).hostname for origin in self._listed}
        # A foreign page could give its own name a loopback address, and so pass for the server's own.
        self._checks_host = is_loopback(config.host) and config.token is None

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """The middleware that every request passes. It also answers a browser's preflight request."""
        origin = request.headers.get("Origin")
        host = request.host.lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]  # without the port
        if self._checks_host and not (is_loopback(name) or name in self._hosts):
            return refusal(Code.PERMISSION_DENIED, f"host: {name:.100} is not this server's; see --allow-origin")
        if origin not in (None, f"http://{host}", f"https://{host}", *self._listed):
            return refusal(Code.PERMISSION_DENIED, f"origin: {origin:.100} is not listed in --allow-origin")
        if request.method == "OPTIONS":
            return web.Response(status=204, headers=_PREFLIGHT)
        return await handler(request)

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        """Add the headers that every response has, and those that let a listed page read it."""
        response.headers.update(_ALWAYS)
        origin = request.headers.get("Origin")
        if origin in self._listed:
            response.headers["Access-Control-Allow-Origin"] = str(origin)
            response.headers["Access-Control-Expose-Headers"] = f"{REQUEST_ID_HEADER}, Retry-After"
