"""A running Ray, seen as room for workers. We say what a worker needs, and Ray chooses its node and its GPU."""

from typing import Any, NamedTuple

_PARTS = 10_000  # Ray counts a CPU or a GPU in so many parts
_OPEN_CALLS = 3  # to one worker: `poll`, `send` and `make_readable`


class WorkerSize(NamedTuple):
    """What one worker takes: a CPU, a GPU, or an equal share of a GPU."""

    resource: str  # "CPU" or "GPU"
    workers_per_unit: int = 1

    @property
    def device(self) -> str:
        """The device by torch's name. Ray shows a worker its own GPU as number 0."""
        return "cuda:0" if self.resource == "GPU" else "cpu"

    @property
    def amount(self) -> float:
        """Its share of a CPU or a GPU. It is rounded down, or the last worker would not fit beside the others."""
        return (_PARTS // self.workers_per_unit) / _PARTS

    def fitting_in(self, units: float) -> int:
        """How many such workers fit in so many CPUs or GPUs."""
        return round(units * _PARTS) // (_PARTS // self.workers_per_unit)


class Resources(NamedTuple):
    """Of the nodes that are alive, by Ray's names, such as "GPU"."""

    total: dict[str, float]
    free: dict[str, float]  # not held by us or by any other program
    cores_per_gpu: float  # on the node that has the fewest; 0 without GPUs


class Cluster:
    """Starts and ends actors on the Ray that this process has started (`is_embedded`) or joined."""

    def __init__(self, is_embedded: bool) -> None:
        import ray

        self._ray = ray
        self.is_embedded = is_embedded

    def resources(self) -> Resources:
        """What the cluster has now. It asks Ray's head, and so can block."""
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        total = {name: sum(node.get(name, 0) for node in nodes) for name in ("CPU", "GPU")}
        available = self._ray.available_resources()
        free = {name: available.get(name, 0) for name in total}
        cores_per_gpu = min((node.get("CPU", 0) / node["GPU"] for node in nodes if node.get("GPU")), default=0)
        return Resources(total, free, cores_per_gpu)

    def has_own_node(self) -> bool:
        """Whether the node through which this process reaches Ray is alive. It asks Ray's head, and so can block."""
        own = self._ray.get_runtime_context().get_node_id()
        return any(node["Alive"] and node["NodeID"] == own for node in self._ray.nodes())

    def start(self, size: WorkerSize, kind: type, *arguments: Any) -> Any:
        """Ask for an actor of the class `kind`. Ray neither restarts it nor repeats its calls: the pool does.

        Without room, the actor waits. That is also how an autoscaler learns that another node is needed.

        Args:
            size: What the actor needs.
            kind: Its class.
            arguments: Those of the class's constructor.

        Returns:
            Ray's handle for it.
        """
        needs = {"num_gpus": size.amount, "num_cpus": 0} if size.resource == "GPU" else {"num_cpus": size.amount}
        actor: Any = self._ray.remote(kind)
        return actor.options(
            max_concurrency=_OPEN_CALLS,
            max_restarts=0,
            max_task_retries=0,
            enable_task_events=False,
            **needs,
        ).remote(*arguments)

    async def placed(self, actor: Any) -> None:
        """Wait until Ray has found room for the actor, and has built it there."""
        await actor.__ray_ready__.remote()

    def kill(self, actor: Any) -> None:
        """End an actor, or withdraw one that is still waiting for room."""
        self._ray.kill(actor)
