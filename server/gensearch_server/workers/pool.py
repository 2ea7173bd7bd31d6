"""Keeps workers alive on the cluster, and carries messages between each of them and the dispatcher."""

import asyncio
import logging
import pickle
import random
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from gensearch.models import AnyModel
from gensearch_core.errors import GenSearchError
from gensearch_server import metrics
from gensearch_server.cluster import Cluster, Resources, WorkerSize
from gensearch_server.config import Timeouts, WorkerPlan
from gensearch_server.gpu_sharing import GpuProbe, default_workers_per_gpu
from gensearch_server.scheduling.bookkeeping import WorkerLoad
from gensearch_server.scheduling.dispatcher import Dispatcher
from gensearch_server.scheduling.messages import Capacity, StoredResult
from gensearch_server.waiting import cancel_all, race, within
from gensearch_server.workers.channel import EngineSetup
from gensearch_server.workers.encoding import made_readable
from gensearch_server.workers.scaling import IDLE_SECONDS, PENDING_SECONDS, SCAN_SECONDS, Scaling
from gensearch_server.workers.worker import Worker, WorkerSetup

log = logging.getLogger(__name__)

_HEARTBEATS = 6  # in the time after which a silent worker counts as hung
_SLOW_START_SECONDS = 60  # after which the log says that a worker is still starting
_LONGEST_RESTART_PAUSE = 30  # seconds between tries to replace a worker
_NODE_CHECK_SECONDS = 5
_PROBE_SIZE = WorkerSize("GPU", 100)  # so small that it fits beside any other share of a GPU


class _ServingWorker(NamedTuple):
    actor: Any
    supervisor: asyncio.Task[None]  # cancelling it gives the worker back to the cluster
    readable_lock: asyncio.Lock  # held during a call of `make_readable`


class Pool:
    """Runs a supervisor for each worker: a task that starts it, relays its messages, and replaces it when it fails.

    Args:
        cluster: Where the workers run.
        plan: How many there are to be, and on what.
        user_models: Those that no node has installed, by their names. Workers find all others themselves.
        dispatcher: Gets each worker once it can solve.
        timeouts: When a worker counts as hung.
        on_change: Called whenever a worker has joined the dispatcher or left it.
    """

    def __init__(
        self,
        cluster: Cluster,
        plan: WorkerPlan,
        user_models: Mapping[str, AnyModel],
        dispatcher: Dispatcher,
        timeouts: Timeouts,
        on_change: Callable[[], Awaitable[None]],
    ) -> None:
        self._cluster = cluster
        self._plan = plan
        self._user_models = pickle.dumps(dict(user_models))
        self._dispatcher = dispatcher
        self._timeouts = timeouts
        self._on_change = on_change
        self._scaling = Scaling(plan.workers)
        self._supervisors: set[asyncio.Task[None]] = set()
        self._serving: dict[WorkerLoad, _ServingWorker] = {}
        self._is_stopping = False

    async def run(self) -> None:
        """Keep the workers running until this is cancelled.

        Raises:
            GenSearchError: The server's own Ray could not start one of its first workers, or this machine's node of
                Ray has died. Either way, no other worker could be used.
        """
        try:
            workers = self._run_planned_workers() if self._cluster.is_embedded else self._follow_cluster()
            await race(workers, self._watch_own_node())
        finally:
            self._is_stopping = True
            await cancel_all(self._supervisors)

    async def make_readable(self, results: list[StoredResult]) -> list[bytes]:
        """Draw a job's results on a worker. If there is none, or it fails, a thread does it, so a fetch never fails."""
        if self._serving:
            workers = list(self._serving.values())
            free = [worker for worker in workers if not worker.readable_lock.locked()]
            worker = random.choice(free or workers)
            with suppress(Exception):
                await worker.readable_lock.acquire()
                call = asyncio.ensure_future(self._make_readable_on(worker, results))
                return await asyncio.shield(call)  # the worker is busy with it even if the client has gone
        return await asyncio.to_thread(made_readable, results)

    async def _make_readable_on(self, worker: _ServingWorker, results: list[StoredResult]) -> list[bytes]:
        try:
            return await within(self._timeouts.silence, worker.actor.make_readable.remote(results), "silent")
        finally:
            worker.readable_lock.release()

    async def _run_planned_workers(self) -> None:
        size = WorkerSize(self._plan.resource or "CPU", self._plan.per_gpu or 1)
        self._grow_to(self._plan.workers or 1, size)
        await next(asyncio.as_completed(self._supervisors))  # here a supervisor ends only by raising

    async def _watch_own_node(self) -> NoReturn:
        """Ray would leave us waiting for ever. A server that exits can be started again by whatever runs it."""
        is_alive = True
        while is_alive:
            await asyncio.sleep(_NODE_CHECK_SECONDS)
            with suppress(Exception):  # Ray ends this process if its head stays away
                is_alive = await asyncio.to_thread(self._cluster.has_own_node)
        raise GenSearchError("Ray's node on this machine has died; start the server again, and its jobs will go on")

    # How many workers to have on a cluster that the server has joined.

    async def _follow_cluster(self) -> None:
        """Use CPUs until the cluster has had a GPU, unless the plan names the resource."""
        if self._plan.resource != "GPU":
            await self._scale(WorkerSize("CPU"))
            self._scaling = Scaling(self._plan.workers)
            await cancel_all(self._supervisors)
        per_gpu = self._plan.per_gpu or await self._default_per_gpu()
        log.info("Workers for each GPU: %d", per_gpu)
        await self._scale(WorkerSize("GPU", per_gpu))

    async def _scale(self, size: WorkerSize) -> None:
        """Follow the cluster's room and the queue. It returns only when CPU workers should make way for GPUs."""
        known_units = None
        while True:
            resources = await self._resources()
            if size.resource == "CPU" and self._plan.resource is None and resources.total["GPU"]:
                return
            units = resources.total[size.resource]
            if units != known_units:
                known_units = units
                log.info("%ss in the cluster: %s", size.resource, int(units) or "none; waiting for a node that has one")
            wanted = self._scaling.workers_wanted(
                serving=len(self._serving),
                free=size.fitting_in(resources.free[size.resource]),
                total=size.fitting_in(units),
                is_overloaded=self._dispatcher.is_overloaded,
            )
            self._grow_to(wanted, size)
            await self._give_back_idle()
            await asyncio.sleep(SCAN_SECONDS)

    async def _resources(self) -> Resources:
        while True:
            try:
                return await asyncio.to_thread(self._cluster.resources)
            except Exception as error:  # Ray ends this process if its head stays away
                log.warning("Cannot list the cluster's nodes: %s", _one_line(error))
                await asyncio.sleep(SCAN_SECONDS)

    async def _default_per_gpu(self) -> int:
        """Choose the number of workers for each GPU by the first GPU on which Ray finds room."""
        log.info("Waiting for a free GPU")
        probe = self._cluster.start(_PROBE_SIZE, GpuProbe)
        try:
            await self._cluster.placed(probe)
            memory = await within(self._timeouts.start, probe.memory.remote(), "silent")
        except Exception as error:
            log.warning("Cannot tell how much memory a GPU has: %s", _one_line(error))
            return 1
        finally:
            self._cluster.kill(probe)
        resources = await self._resources()
        return default_workers_per_gpu(memory, resources.cores_per_gpu)

    def _grow_to(self, count: int, size: WorkerSize) -> None:
        while len(self._supervisors) < count:
            supervisor = asyncio.create_task(self._supervise(size))
            self._supervisors.add(supervisor)
            supervisor.add_done_callback(self._supervisors.discard)

    async def _give_back_idle(self) -> None:
        """The oldest worker stays, so that a request never waits for one to start."""
        newer = list(self._serving.items())[1:]
        idle = [worker.supervisor for load, worker in newer if load.idle_seconds > IDLE_SECONDS]
        if idle:
            log.info("Idle workers given back: %d", len(idle))
            await cancel_all(idle)

    # The life of one worker.

    async def _supervise(self, size: WorkerSize) -> None:
        """Keep one worker running. Each failure starts a new one, after a pause that grows while none can start."""
        has_worked = False
        pause = 0.0
        while True:
            actor = None
            try:
                actor = self._cluster.start(size, Worker, self._setup(size))
                if not await self._wait_for_room(actor, size):
                    return
                capacity = await self._start(actor, size)
                has_worked = True
                pause = 0.0
                await self._serve(actor, capacity)
            except Exception as error:
                if self._cluster.is_embedded and not has_worked:
                    raise GenSearchError(f"a {size.resource} worker could not start: {_one_line(error)}") from error
                metrics.RESTARTS.inc()
                log.warning("Replacing a %s worker: %s", size.resource, _one_line(error))
            finally:
                if actor is not None:
                    self._cluster.kill(actor)
            await asyncio.sleep(pause)
            pause = min(2 * pause + 1, _LONGEST_RESTART_PAUSE)

    def _setup(self, size: WorkerSize) -> WorkerSetup:
        engine = EngineSetup(size.device, size.amount, self._user_models)
        may_be_alone = not self._cluster.is_embedded or self._plan.workers == 1
        return WorkerSetup(engine, self._timeouts.step, may_be_alone)

    async def _wait_for_room(self, actor: Any, size: WorkerSize) -> bool:
        """Wait for Ray to place a worker. False means that it is no longer worth waiting for."""
        if self._cluster.is_embedded:
            await within(self._timeouts.start, self._cluster.placed(actor), f"no free {size.resource}")
            return True
        placed = asyncio.ensure_future(self._cluster.placed(actor))
        try:
            while True:
                await asyncio.wait([placed], timeout=PENDING_SECONDS)
                if placed.done():
                    placed.result()
                    return True
                if not self._serving:  # Ray leaves an actor waiting without a word
                    log.warning("No worker yet: waiting for a free %s", size.resource)
                elif not self._scaling.needs_more:
                    return False
        finally:
            placed.cancel()

    async def _start(self, actor: Any, size: WorkerSize) -> Capacity:
        loop = asyncio.get_running_loop()
        notice = loop.call_later(_SLOW_START_SECONDS, log.warning, "A %s worker is not ready yet", size.resource)
        try:
            return await within(self._timeouts.start, actor.start.remote(), "not ready")
        finally:
            notice.cancel()

    async def _serve(self, actor: Any, capacity: Capacity) -> None:
        """Relay between the dispatcher and a worker that has started, until the worker fails or is given back."""
        supervisor = asyncio.current_task()
        assert supervisor is not None
        load = self._dispatcher.join(capacity)
        self._serving[load] = _ServingWorker(actor, supervisor, asyncio.Lock())
        reason = "its worker was given back"
        try:
            await self._on_change()
            await race(self._send_commands(actor, load), self._collect_reports(actor, load))
        except Exception as error:
            reason = _one_line(error)
            raise
        finally:
            del self._serving[load]
            if not self._is_stopping:
                self._dispatcher.leave(load, reason)
                await self._on_change()

    async def _send_commands(self, actor: Any, load: WorkerLoad) -> NoReturn:
        while True:
            await load.has_commands.wait()
            commands = load.take_commands()
            if commands is not None:  # or else they went along with a poll
                await within(self._timeouts.silence, actor.send.remote(commands), "silent")

    async def _collect_reports(self, actor: Any, load: WorkerLoad) -> NoReturn:
        silence = self._timeouts.silence
        while True:
            poll = actor.poll.remote(silence / _HEARTBEATS, load.take_commands())
            self._dispatcher.deliver(load, await within(silence, poll, "silent"))


def _one_line(error: BaseException) -> str:
    cause = getattr(error, "cause", None) or error  # Ray wraps what a worker raised in a page of traceback
    words = str(cause) if type(cause) is GenSearchError else f"{type(cause).__name__}: {cause}"
    return words.partition("\n")[0]
