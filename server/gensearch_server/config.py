"""A server's settings, checked before anything is started."""

import ipaddress
import math
import re
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gensearch_core.errors import InputError
from gensearch_proto.transport import DEFAULT_PORT, authorization, split_address
from gensearch_server.gpu_sharing import MOST_PER_GPU, default_workers_per_gpu

_HIGHEST_PORT = 65_535
_LONGEST_DRAIN_SECONDS = 86_400
_MOST_WORKERS_PER_CORE = 4


class WorkerPlan(NamedTuple):
    """Which workers to run. On a joined cluster, None leaves a choice to what the cluster turns out to have."""

    resource: str | None  # "CPU" or "GPU"
    workers: int | None  # on a joined cluster, the most
    per_gpu: int | None


@dataclass(frozen=True)
class Timeouts:
    """Seconds before a worker, or one of its children, counts as hung."""

    start: float = 900  # it compiles kernels and warms up every model
    silence: float = 30  # without a report or a heartbeat
    step: float = 600  # in one step of an engine, and more for searches whose steps are long by nature


@dataclass(frozen=True)
class Config:
    """The settings of `gensearch serve`, whose flags have the same names and explain them.

    Raises:
        InputError: A setting is out of range, or would expose the server without protection. The message names it.
    """

    state: Path
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    insecure: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None
    token: str | None = field(default=None, repr=False)
    metrics_port: int | None = None
    ray_address: str | None = None
    device: str = "auto"
    workers: int | None = None  # in all; by default, enough for every GPU, or else one for each core
    workers_per_gpu: int | None = None  # by default, chosen from the GPU's memory and the cores
    models: dict[str, Path] = field(default_factory=dict)  # besides the shipped ones
    keep_days: float = 30
    drain_seconds: float = 20
    timeouts: Timeouts = Timeouts()
    http_port: int | None = None
    allowed_origins: tuple[str, ...] = ()  # of the web pages that may call the HTTP port, besides its own

    def __post_init__(self) -> None:
        self._check_exposure()
        self._check_ports()
        if self.allowed_origins and self.http_port is None:
            raise InputError("allow-origin: needs --http-port")
        object.__setattr__(self, "allowed_origins", tuple(map(_as_browsers_send_it, self.allowed_origins)))
        if self.ray_address is not None:
            split_address(self.ray_address, "ray-address")
        if self.device not in ("auto", "cpu", "cuda"):
            raise InputError(f"device: must be auto, cpu or cuda, got {self.device!r}")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers: must be at least 1, got {self.workers}")
        if self.workers_per_gpu is not None and not 1 <= self.workers_per_gpu <= MOST_PER_GPU:
            raise InputError(f"workers-per-gpu: must be from 1 to {MOST_PER_GPU}, got {self.workers_per_gpu}")
        if not self.keep_days > 0:
            raise InputError(f"keep-days: must be above 0 (inf keeps jobs for ever), got {self.keep_days:g}")
        if not 0 <= self.drain_seconds <= _LONGEST_DRAIN_SECONDS:
            raise InputError(f"drain-seconds: must be from 0 to {_LONGEST_DRAIN_SECONDS}, got {self.drain_seconds:g}")
        if self.state.exists() and not self.state.is_dir():
            raise InputError(f"state: {self.state} is not a folder")

    @property
    def ports(self) -> dict[str, int]:
        """The ports that are to be opened, by their flags."""
        given = {"port": self.port, "metrics-port": self.metrics_port, "http-port": self.http_port}
        return {name: port for name, port in given.items() if port is not None}

    def _check_ports(self) -> None:
        flags_by_port: dict[int, str] = {}
        for flag, port in self.ports.items():
            if not 0 <= port <= _HIGHEST_PORT:
                raise InputError(f"{flag}: must be from 0 to {_HIGHEST_PORT}, got {port}")
            if port in flags_by_port and port != 0:  # 0 takes any free port
                raise InputError(f"{flag}: must differ from --{flags_by_port[port]}")
            flags_by_port[port] = flag

    def _check_exposure(self) -> None:
        try:
            is_loopback = ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            raise InputError(f"host: must be an IP address, such as 127.0.0.1, got {self.host!r}") from None
        if self.token is not None:
            authorization(self.token)  # it refuses a token that no header could carry
        is_protected = self.tls_context() is not None and self.token is not None
        if not (is_protected or is_loopback or self.insecure):
            raise InputError(
                f"host: {self.host} can be reached by others, so it needs --tls-cert, --tls-key and a token, "
                "or else --insecure"
            )

    def tls_context(self) -> ssl.SSLContext | None:
        """The certificate and its key, loaded, or None without TLS. It raises InputError if they are unusable."""
        if self.tls_cert is None and self.tls_key is None:
            return None
        if self.tls_cert is None or self.tls_key is None:
            raise InputError("tls-cert: --tls-cert and --tls-key go together")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.tls_cert, self.tls_key, password="")
        except OSError as error:
            unfit = "they are not a PEM certificate and its unencrypted key"
            cause = unfit if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"tls-cert: cannot use {self.tls_cert} with {self.tls_key}: {cause}") from None
        return context

    def address(self, port: int) -> str:
        """HOST:PORT, with an IPv6 host in brackets."""
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def plan_for_machine(self, gpu_memories: Sequence[int], cores: int) -> WorkerPlan:
        """The workers of a server that starts its own Ray. Nothing in the plan is left open.

        Args:
            gpu_memories: The bytes of each usable GPU, in order.
            cores: How many this process may use.

        Raises:
            InputError: The settings ask for more than the machine has, or for unequal shares of its GPUs.
        """
        if self.device == "cuda" and not gpu_memories:
            raise InputError("device: cuda was asked for, but no usable GPU was found")
        if self.device == "cpu" or not gpu_memories:
            self._check_workers(_MOST_WORKERS_PER_CORE * cores, "CPU")
            return WorkerPlan("CPU", self.workers or cores, 1)

        gpus = len(gpu_memories)
        if self.workers is None:
            per_gpu = self.workers_per_gpu or default_workers_per_gpu(min(gpu_memories), cores / gpus)
            return WorkerPlan("GPU", gpus * per_gpu, per_gpu)
        self._check_workers(gpus * (self.workers_per_gpu or MOST_PER_GPU), "GPU")
        if self.workers_per_gpu is None and self.workers > gpus and self.workers % gpus:
            raise InputError(
                f"workers: must be at most {gpus}, or the same for each of {gpus} GPUs, got {self.workers}"
            )
        return WorkerPlan("GPU", self.workers, self.workers_per_gpu or math.ceil(self.workers / gpus))

    def plan_for_cluster(self) -> WorkerPlan:
        """The workers of a server that joins a Ray. With only `workers` given, each has a GPU of its own."""
        resource = {"auto": None, "cpu": "CPU", "cuda": "GPU"}[self.device]
        per_gpu = self.workers_per_gpu or (1 if self.workers else None)
        return WorkerPlan(resource, self.workers, per_gpu)

    def _check_workers(self, most: int, resource: str) -> None:
        if (self.workers or 0) > most:
            raise InputError(f"workers: must be at most {most} on this machine's {resource}s, got {self.workers}")


def _as_browsers_send_it(origin: str) -> str:
    """In lower case, with no final slash and no default port."""
    found = re.fullmatch(r"(https?://[a-z0-9.\[\]:-]+)/?", origin.strip().lower())
    if not found:
        raise InputError(f"allow-origin: must be like https://lab.example.org, with no path or *, got {origin!r:.60}")
    return found[1].removesuffix(":443" if found[1].startswith("https") else ":80")
