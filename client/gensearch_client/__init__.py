"""The Python client of a GenSearch server. It needs neither PyTorch nor a model.

Start with `Client`, or with `AsyncClient` for asyncio. Both build their requests in `messages`, send them through
`calls`, which tries again while the server is busy, and reach the server through `connection`.
"""

from gensearch_client.async_client import AsyncClient
from gensearch_client.client import Client
from gensearch_client.messages import ModelInfo
from gensearch_core.samples import samples
from gensearch_core.showing.frames import to_frame
from gensearch_proto.errors import BusyError, KeyTakenError, NoSuchJobError, StorageError, TokenError, UnavailableError
from gensearch_proto.jobs import Job

__all__ = [
    "AsyncClient",
    "BusyError",
    "Client",
    "Job",
    "KeyTakenError",
    "ModelInfo",
    "NoSuchJobError",
    "StorageError",
    "TokenError",
    "UnavailableError",
    "samples",
    "to_frame",
]
