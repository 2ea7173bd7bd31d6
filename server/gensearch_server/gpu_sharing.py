"""Several workers on one GPU. One Python process cannot launch work as fast as a large GPU does it."""

# A full batch of default searches is allowed 8 GB, and an engine gives a batch half of the memory that it may use.
BYTES_PER_WORKER = 16 * 10**9
CORES_PER_WORKER = 2  # one for its engine, and one towards Ray, the front end and a client
MOST_BY_DEFAULT = 4  # workers on one GPU
MOST_PER_GPU = 16  # that `--workers-per-gpu` may ask for


def default_workers_per_gpu(memory_bytes: int, cores_per_gpu: float) -> int:
    """As many workers as both the GPU's memory and its part of the machine's cores allow, and at least one."""
    by_memory = memory_bytes // BYTES_PER_WORKER
    by_cores = int(cores_per_gpu // CORES_PER_WORKER)
    return max(min(by_memory, by_cores, MOST_BY_DEFAULT), 1)


def gpu_memory(index: int) -> int:
    """All of a GPU's memory, in bytes."""
    import torch  # only now: the server's settings are checked before the slow imports

    return int(torch.cuda.get_device_properties(index).total_memory)


def keep_to_share(device: str, share: float) -> None:
    """Limit this process to its worker's share of the GPU's memory. Ray does not, and engines size batches by it."""
    import torch

    if share < 1:
        torch.cuda.set_per_process_memory_fraction(share, torch.device(device))


class GpuProbe:
    """An actor that looks at a cluster's GPU, since Ray does not know how much memory one has."""

    def memory(self) -> int:
        """The bytes of the GPU that Ray has given this actor."""
        return gpu_memory(0)
