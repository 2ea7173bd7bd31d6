"""Which web pages may call the task. Any page that someone opens can send requests to a port of their machine."""

import ipaddress
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from gensearch_core.errors import InputError


class Origins:
    """Admits the task's own page, and refuses all others.

    Args:
        host: The address or name that the server listens on.
        listed: Further addresses under which participants reach the task, such as a proxy's.

    Raises:
        InputError: If a listed address is not a scheme and a host.
    """

    def __init__(self, host: str, listed: Sequence[str]) -> None:
        self.listed = [_as_browsers_send_it(origin) for origin in listed]
        self._names = {"localhost", host.lower(), *(urlsplit(origin).hostname for origin in self.listed)}
        self._is_local_only = host == "localhost" or _is_address(host, loopback_only=True)

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Refuse a request that is for another host, or that another page sent."""
        host = request.host.lower()
        name = re.sub(r":\d*$", "", host).strip("[]")
        # A foreign page could give its own name this machine's address, and so pass for the task's own page.
        if name not in self._names and not _is_address(name, loopback_only=self._is_local_only):
            return _refusal(f"host: {name:.100} is not this server's; see --allow-origin")
        origin = request.headers.get("Origin")
        if origin not in (None, f"http://{host}", f"https://{host}", *self.listed):
            return _refusal(f"origin: {origin:.100} is not listed in --allow-origin")
        return await handler(request)


def _is_address(name: str, loopback_only: bool) -> bool:
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return False
    return address.is_loopback or not loopback_only


def _as_browsers_send_it(origin: str) -> str:
    """In lower case, without a final slash and without the scheme's usual port."""
    found = re.fullmatch(r"(https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d+)?)/?", origin.strip().lower())
    if not found:
        raise InputError(f"--allow-origin: must be like https://lab.example.org, with no path or *, got {origin!r:.60}")
    usual_port = ":443" if found[1].startswith("https:") else ":80"
    return found[1].removesuffix(usual_port)


def _refusal(reason: str) -> web.Response:
    return web.json_response({"error": reason}, status=web.HTTPForbidden.status_code)
