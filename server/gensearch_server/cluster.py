"""The only module that touches Ray: it starts one on loopback, and places workers on it."""

import logging
import os
import secrets
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import platformdirs

# Ray reads these when it is imported, so nothing imports it before they are set. Without them it listens on every
# interface, finds its address by connecting to a public DNS server, and reports its usage.
_LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:0",
}
_OBJECT_STORE_BYTES = 2**30  # it holds only weights and reports; Ray's default is 30% of the memory


class Cluster:
    """A running Ray, seen as room for workers: one for each GPU, or for each CPU when it has no GPU."""

    def __init__(self) -> None:
        import ray

        self._ray = ray
        self.resource = "GPU" if ray.cluster_resources().get("GPU") else "CPU"
        # Ray shows a worker its own GPU as number 0.
        self.device = "cuda:0" if self.resource == "GPU" else "cpu"

    def places(self) -> int:
        return int(self._ray.cluster_resources().get(self.resource, 0))

    def share(self, value: object) -> Any:
        """A reference that, given as an argument to `start`, arrives as the value on any node."""
        return self._ray.put(value)

    def start(self, kind: type, *arguments: Any) -> Any:
        """An actor in one of the places. Ray neither restarts it nor repeats its calls: the pool does."""
        needs = {"num_gpus": 1, "num_cpus": 0} if self.resource == "GPU" else {"num_cpus": 1}
        actor: Any = self._ray.remote(kind)
        actor = actor.options(max_concurrency=2, max_restarts=0, max_task_retries=0, enable_task_events=False, **needs)
        return actor.remote(*arguments)

    def kill(self, actor: Any) -> None:
        self._ray.kill(actor)


@contextmanager
def embedded_cluster(cpus: int, gpus: int = 0, logs: Path | None = None) -> Iterator[Cluster]:
    """A private Ray on this machine. On the way out its logs are packed into the folder `logs`."""
    if "ray" in sys.modules and not _LOOPBACK_ONLY.items() <= os.environ.items():
        raise RuntimeError("Ray was imported before it could be confined to loopback")
    os.environ.update(_LOOPBACK_ONLY, RAY_AUTH_MODE="token")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # keeps this machine's other users out
    import ray

    # A socket's path holds about 100 bytes and Ray takes 65, so neither the state folder nor TMPDIR will do.
    with tempfile.TemporaryDirectory(prefix="gensearch-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        try:
            with patch.dict(os.environ, _home_without_cloud_queries(Path(scratch))):
                ray.init(
                    address="local",
                    num_cpus=cpus,
                    num_gpus=gpus,
                    resources={"TPU": 0},  # looking for one asks the cloud's metadata service
                    object_store_memory=_OBJECT_STORE_BYTES,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    _temp_dir=scratch,
                    _system_config={"enable_metrics_collection": False},  # nothing reads them
                )
            yield Cluster()
        finally:
            ray.shutdown(wait_for_processes=True)
            written = Path(scratch, "session_latest", "logs")
            if logs is not None and written.is_dir():
                shutil.make_archive(str(logs / "ray-logs"), "gztar", written)


def _home_without_cloud_queries(home: Path) -> Mapping[str, str]:
    """Even with statistics off, Ray asks the cloud metadata addresses where it runs, unless it finds this file."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    # Workers still need the packages and caches of the real home.
    return {"HOME": str(home), "PYTHONUSERBASE": site.getuserbase(), "XDG_CACHE_HOME": platformdirs.user_cache_dir()}
