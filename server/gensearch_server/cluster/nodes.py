"""A Ray of several nodes on this machine, for trying `--ray-address`."""

from pathlib import Path
from typing import Any

from gensearch_server.cluster.confinement import NO_TPU, SYSTEM, environment, private_ray, process_environment


class LoopbackNodes:
    """Starts a head that has no room for workers, to which nodes can be added.

    Args:
        scratch: The folder for Ray's files. Its processes end with the folder at the latest.

    Attributes:
        address: What a server joins.
    """

    def __init__(self, scratch: Path) -> None:
        private_ray()
        from ray.cluster_utils import Cluster as Nodes

        (scratch / "ray").mkdir()  # Ray notes its address there, instead of where `ray status` would find it
        self._environment = {**process_environment(scratch), "RAY_TMPDIR": str(scratch)}
        self._nodes: Any = Nodes()
        self._add(num_cpus=0, temp_dir=str(scratch), _system_config=dict(SYSTEM))
        self.address: str = self._nodes.address

    def add(self, cpus: int, gpus: int = 0) -> Any:
        """Start a node, and give the handle that `kill` takes. Its GPUs are only declared, and need not exist."""
        return self._add(num_cpus=cpus, num_gpus=gpus)

    def kill(self, node: Any) -> None:
        """End a node without warning, as a power cut would."""
        self._nodes.remove_node(node, allow_graceful=False)

    def close(self) -> None:
        """End the head and every node."""
        with environment(self._environment):
            self._nodes.shutdown()

    def _add(self, **settings: Any) -> Any:
        with environment(self._environment):
            return self._nodes.add_node(resources=dict(NO_TPU), include_dashboard=False, **settings)
