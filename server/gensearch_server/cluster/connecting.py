"""Starts a private Ray or joins someone else's, and leaves the ending signals to the server."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from gensearch_core.errors import GenSearchError, InputError
from gensearch_proto.transport import is_loopback, split_address
from gensearch_server.cleaner import kill_marked
from gensearch_server.cluster import confinement
from gensearch_server.cluster.placement import Cluster

log = logging.getLogger(__name__)

START_TRIES = 3  # Ray gives its own processes 30 s to start, which a busy machine can miss
_OBJECT_STORE_BYTES = 2**30  # it holds only weights and reports; Ray's default is 30% of the memory
_CONNECT_SECONDS = 10
_thread = threading.local()


@contextmanager
def embedded_cluster(scratch: Path, cpus: int, gpus: int = 0) -> Iterator[Cluster]:
    """Run a private Ray on this machine.

    Args:
        scratch: The folder for Ray's files. Its processes end with the folder at the latest.
        cpus: How many cores Ray may hand out.
        gpus: How many GPUs, counting from the first.

    Raises:
        GenSearchError: Ray did not start in several tries.
    """
    with closing(_Driver(confinement.private_ray())) as driver:
        for tries in range(1, START_TRIES + 1):
            try:
                _start_private_ray(driver, scratch, cpus, gpus)
                break
            except Exception as error:  # Ray raises a plain Exception when it times out
                cause = _first_sentence(error)
                if tries == START_TRIES:
                    advice = "if the machine is very busy, try again later"
                    raise GenSearchError(f"Ray did not start in {tries} tries ({cause}); {advice}") from error
                log.warning("Ray did not start (%s); trying again", cause)
                driver.shutdown()
                kill_marked(scratch)  # Ray keeps no record of the processes of a start that failed
        yield Cluster(is_embedded=True)


def _start_private_ray(driver: "_Driver", scratch: Path, cpus: int, gpus: int) -> None:
    with confinement.environment(confinement.process_environment(scratch)):
        driver.init(
            address="local",
            num_cpus=cpus,
            num_gpus=gpus,
            resources=dict(confinement.NO_TPU),
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            _temp_dir=str(scratch),
            _system_config=dict(confinement.SYSTEM),
        )


def _first_sentence(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return first_line.partition(". ")[0].rstrip(".") or type(error).__name__


@contextmanager
def joined_cluster(address: str) -> Iterator[Cluster]:
    """Join someone else's Ray, of which this machine is a node. Leaving it ends our workers and nothing else.

    Raises:
        InputError: There is no Ray at this HOST:PORT, or it will not have us.
    """
    host, port = split_address(address, "ray-address")
    try:  # Ray itself would keep trying for minutes
        socket.create_connection((host, port), timeout=_CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(f"ray-address: cannot reach {address}: {error.strerror or error}") from None
    settings = confinement.LOOPBACK_ONLY if is_loopback(host) else confinement.ANY_NETWORK
    with closing(_Driver(confinement.import_ray(settings))) as driver:
        try:
            driver.init(address=address)
        except Exception as error:
            raise InputError(f"ray-address: cannot join {address}: {_first_sentence(error)}") from error
        yield Cluster(is_embedded=False)


class _Driver:
    """Calls Ray from a thread of its own. On the main one, `init` would take SIGTERM, and hold up other signals.

    The thread lasts as long as Ray, since Linux ends Ray's processes with the thread that started them.
    """

    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self._thread = ThreadPoolExecutor(1, "ray", initializer=_mark_ray_thread)

    def init(self, **settings: Any) -> None:
        self._thread.submit(self._ray.init, log_to_driver=False, logging_level=logging.ERROR, **settings).result()

    def shutdown(self) -> None:
        self._thread.submit(self._ray.shutdown, wait_for_processes=True).result()

    def close(self) -> None:
        with self._thread:
            self.shutdown()


def _mark_ray_thread() -> None:
    _thread.starts_ray = True


def _leave_our_group() -> None:
    """Take a new process of Ray's out of our process group.

    A terminal signals the whole group, but open calls need Ray until they have drained.
    """
    if getattr(_thread, "starts_ray", False):
        os.setsid()


if hasattr(os, "register_at_fork"):  # Ray has no option for it, but its `preexec_fn` makes Python run this hook
    os.register_at_fork(after_in_child=_leave_our_group)
