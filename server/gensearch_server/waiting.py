"""Ways of waiting that the server's parts share."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

from gensearch_proto.errors import StalledError

T = TypeVar("T")


async def race(*work: Awaitable[object]) -> None:
    """Run these together until one ends, and cancel the others. If that one raised an error, so does this."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        await cancel_all(tasks)


async def cancel_all(tasks: Iterable[asyncio.Future[Any]]) -> None:
    """Cancel tasks, and wait until they have ended."""
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def within(seconds: float, reply: Awaitable[T], complaint: str) -> T:
    """Wait for a reply. After `seconds`, raise a StalledError whose message starts with `complaint`."""
    try:
        async with asyncio.timeout(seconds):
            return await reply
    except TimeoutError:
        raise StalledError(f"{complaint} after {seconds:g} s") from None
