"""A server's settings, checked before anything is started."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_proto.transport import DEFAULT_PORT


@dataclass(frozen=True)
class Patience:
    """Seconds before a worker counts as hung."""

    start: float = 900  # it compiles kernels and warms up every model
    silence: float = 30
    step: float = 600


@dataclass(frozen=True)
class Config:
    state: Path
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    insecure: bool = False
    device: str = "auto"
    workers: int | None = None  # one for each GPU, or else for each core
    models: dict[str, Path] = field(default_factory=dict)  # besides the shipped ones
    patience: Patience = Patience()

    def __post_init__(self) -> None:
        try:
            is_loopback = ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            raise InputError(f"host: must be an IP address, such as 127.0.0.1, got {self.host!r}") from None
        if not (is_loopback or self.insecure):
            raise InputError(f"host: anyone who can reach {self.host} could use the server; add --insecure to allow it")
        if not 0 <= self.port <= 65_535:
            raise InputError(f"port: must be from 0 to 65535, got {self.port}")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers: must be at least 1, got {self.workers}")
        if self.state.exists() and not self.state.is_dir():
            raise InputError(f"state: {self.state} is not a folder")

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def workers_wanted(self, gpus: int, cores: int) -> tuple[str, int]:
        """The resource ("GPU" or "CPU") and the number of workers, on a machine that has these."""
        if self.device == "cuda" and not gpus:
            raise InputError("device: cuda was asked for, but no usable GPU was found")
        if self.device == "cpu" or not gpus:
            resource, most, default = "CPU", 4 * cores, cores
        else:
            resource, most, default = "GPU", gpus, gpus
        if (self.workers or 0) > most:
            raise InputError(f"workers: must be at most {most} on this machine's {resource}s, got {self.workers}")
        return resource, self.workers or default
