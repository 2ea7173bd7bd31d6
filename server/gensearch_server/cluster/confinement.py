"""The settings that keep Ray on loopback. By default it reports its usage, listens on every interface, finds its
address by connecting to a public DNS server, and asks the cloud's metadata service where it runs."""

import os
import secrets
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gensearch_server.cleaner import mark_of

# Ray reads these when it is imported, so nothing imports it before they are set.
ANY_NETWORK = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it would take SIGTERM for a crash
}
LOOPBACK_ONLY = ANY_NETWORK | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
NO_TPU = {"TPU": 0}  # looking for one asks the cloud's metadata service
SYSTEM = {
    "enable_metrics_collection": False,  # nothing reads them
    "task_events_report_interval_ms": 0,  # nor these, which every process would send each second
    "event_stats": False,  # nor the timings of Ray's own event loops
    "worker_niceness": 0,  # at Ray's 15, any other busy program leaves a worker 3% of its core
}
_REAL_HOME = "GENSEARCH_REAL_HOME"


def import_ray(settings: Mapping[str, str]) -> Any:
    """Set these environment variables, and give the module `ray`.

    Raises:
        RuntimeError: Something has already imported Ray without them.
    """
    if "ray" in sys.modules and not settings.items() <= os.environ.items():
        raise RuntimeError("Ray was imported before it could be confined to loopback")
    os.environ.update(settings)
    import ray

    return ray


def private_ray() -> Any:
    """The module `ray`, set up to start a cluster that only this user of this machine can reach."""
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # keeps this machine's other users out
    return import_ray(LOOPBACK_ONLY | {"RAY_AUTH_MODE": "token"})


def process_environment(scratch: Path) -> dict[str, str]:
    """The variables for Ray's processes, which make the scratch folder their home.

    Even with statistics off, they ask the cloud's metadata service where they run, unless their home has this file.
    """
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(scratch),
        _REAL_HOME: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),  # so that packages from `pip install --user` are still found
        **mark_of(scratch),
    }


def restore_home() -> None:
    """Give a worker its user's home again, so that its children find every cache where other programs keep it."""
    if _REAL_HOME in os.environ:
        os.environ["HOME"] = os.environ[_REAL_HOME]


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables for a while. Ray gives its processes a copy of our environment, and takes no other."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)
