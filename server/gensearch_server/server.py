"""Starts a server's parts in order (state, models, Ray, workers, jobs, ports), and stops them in the reverse."""

import asyncio
import gc
import logging
import math
import socket
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from gensearch.devices import gpu_count, usable_cores, why_gpus_are_unused
from gensearch.models import BUILT_IN_MODELS, AnyModel, find_model
from gensearch.plugins import installed
from gensearch_core.errors import InputError, PluginError
from gensearch_proto.transport import SERVER_OPTIONS
from gensearch_proto.v1 import gensearch_pb2_grpc, jobs_pb2_grpc
from gensearch_server import metrics
from gensearch_server.cluster import Cluster, embedded_cluster, joined_cluster
from gensearch_server.config import Config, WorkerPlan
from gensearch_server.gpu_sharing import gpu_memory
from gensearch_server.http.listener import HttpListener
from gensearch_server.http.routes import routes
from gensearch_server.jobs.runner import Runner
from gensearch_server.jobs.service import JobService
from gensearch_server.jobs.store import Store
from gensearch_server.rpc.calls import CallInterceptor
from gensearch_server.rpc.service import Service
from gensearch_server.scheduling.dispatcher import Dispatcher
from gensearch_server.state import claimed_state, local_address
from gensearch_server.stopping import HURRIED_DRAIN_SECONDS, StopSignals
from gensearch_server.waiting import race
from gensearch_server.workers.pool import Pool

log = logging.getLogger(__name__)

SERVICE_NAMES = ("gensearch.v1.GenSearch", "gensearch.v1.Jobs")
_SECONDS_IN_A_DAY = 86_400


def serve(config: Config, on_ready: Callable[[str], None]) -> None:
    """Run a server until a signal stops it. If stopping takes too long, the whole process is ended.

    Args:
        config: Its settings.
        on_ready: Called with HOST:PORT once it can solve.

    Raises:
        GenSearchError: It could not start.
    """
    with StopSignals() as signals, ExitStack() as stack:
        scratch = stack.enter_context(claimed_state(config.state))
        for flag, port in config.ports.items():
            _check_port(config, flag, port)
        storage = stack.enter_context(ExitStack())
        store = storage.enter_context(closing(Store(config.state)))
        models = _load_models(config)
        if config.metrics_port is not None:
            metrics_port = stack.enter_context(metrics.published(config, config.metrics_port))
            log.info("Metrics on %s", config.address(metrics_port))
        plan, ray = _plan_workers(config, scratch, ", ".join(models))
        cluster = stack.enter_context(ray)

        asyncio.run(_FrontEnd(config, models, store, cluster, plan).run(signals, on_ready))

        storage.close()  # before Ray, since only Ray's own stop may be cut short
        signals.exit_after(0)


class _FrontEnd:
    """The parts of a server that run on its event loop."""

    def __init__(
        self, config: Config, models: Mapping[str, AnyModel], store: Store, cluster: Cluster, plan: WorkerPlan
    ) -> None:
        self._config = config
        self._models = models
        self._store = store
        self._cluster = cluster
        self._plan = plan
        self._dispatcher = Dispatcher()
        self._health = health.aio.HealthServicer()
        self._has_workers = asyncio.Event()
        self._is_stopping = asyncio.Event()
        self._is_hurried = asyncio.Event()

    async def run(self, signals: StopSignals, on_ready: Callable[[str], None]) -> None:
        loop = asyncio.get_running_loop()

        def on_stop(is_hurried: bool) -> None:
            with suppress(RuntimeError):  # the loop has already closed
                loop.call_soon_threadsafe(self._is_stopping.set)
                if is_hurried:
                    loop.call_soon_threadsafe(self._is_hurried.set)

        signals.drain_with(on_stop, self._config.drain_seconds)

        dispatcher = self._dispatcher
        metrics.WAITING.set_function(lambda: dispatcher.waiting)
        metrics.RUNNING.set_function(lambda: sum(len(worker.held) for worker in dispatcher.workers))
        metrics.WORKERS.set_function(lambda: len(dispatcher.workers))

        user_models = {name: self._models[name] for name in self._config.models}
        pool = Pool(self._cluster, self._plan, user_models, dispatcher, self._config.timeouts, self._on_workers_changed)
        await race(self._take_calls(pool, on_ready), pool.run())

    async def _on_workers_changed(self) -> None:
        workers = len(self._dispatcher.workers)
        statuses = health_pb2.HealthCheckResponse
        for name in ("", *SERVICE_NAMES):
            await self._health.set(name, statuses.SERVING if workers else statuses.NOT_SERVING)
        # The ports open once all of our own Ray's workers are up. A shared cluster may never have room for all.
        needed = (self._plan.workers or 1) if self._cluster.is_embedded else 1
        if workers >= needed:
            self._has_workers.set()

    async def _take_calls(self, pool: Pool, on_ready: Callable[[str], None]) -> None:
        """Wait for the workers, answer calls until a signal comes, and then let the open calls finish."""
        config = self._config
        runner = Runner(self._store, self._models, self._dispatcher)
        await race(self._has_workers.wait(), self._is_stopping.wait())
        if self._is_stopping.is_set():
            return

        search = Service(self._models, self._dispatcher)
        jobs = JobService(self._models, self._store, runner, pool.make_readable)
        server = self._grpc_server(search, jobs)
        http = None
        try:
            gc.freeze()  # or every full collection would go through all that torch and Ray have loaded
            await runner.resume()
            port = _open_ports(server, config)
            await server.start()
            if config.http_port is not None:
                _check_port(config, "http-port", config.http_port)
                http = HttpListener(config, routes(search, jobs), lambda: bool(self._dispatcher.workers))
                log.info("The page and HTTP are on %s", await http.start(config.http_port))
            on_ready(config.address(port))

            await race(self._is_stopping.wait(), runner.expire(config.keep_days * _SECONDS_IN_A_DAY))
            log.info("Stopping")
            await self._health.enter_graceful_shutdown()
        finally:
            await runner.close()
            await asyncio.gather(*(self._drain(listener) for listener in (server, http) if listener))
            if http:
                await http.close()

    def _grpc_server(self, search: Service, jobs: JobService) -> grpc.aio.Server:
        server = grpc.aio.server(options=SERVER_OPTIONS, interceptors=[CallInterceptor(self._config.token)])
        gensearch_pb2_grpc.add_GenSearchServicer_to_server(search, server)
        jobs_pb2_grpc.add_JobsServicer_to_server(jobs, server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        reflection.enable_server_reflection([*SERVICE_NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        return server

    async def _drain(self, listener: grpc.aio.Server | HttpListener) -> None:
        """Let open calls finish. After Ctrl-C, a second `stop` with less time cuts the first one short."""
        drained = asyncio.ensure_future(listener.stop(self._config.drain_seconds))
        await race(asyncio.shield(drained), self._is_hurried.wait())
        await asyncio.gather(drained, listener.stop(HURRIED_DRAIN_SECONDS))


def _load_models(config: Config) -> dict[str, AnyModel]:
    """The built-in models, those from `--model`, which may take a built-in one's name, and the installed plug-ins."""
    models = {name: find_model(config.models.get(name, name)) for name in (*BUILT_IN_MODELS, *config.models)}
    for name in sorted(installed("model").keys() - models.keys()):
        try:
            models[name] = find_model(name)
        except PluginError as error:
            log.warning("Not serving a plug-in: %s", error)
    return models


def _plan_workers(
    config: Config, scratch: Path, model_names: str
) -> tuple[WorkerPlan, AbstractContextManager[Cluster]]:
    """Which workers to run, and the Ray that they will run on, which is not started or joined yet."""
    if config.ray_address:
        log.info("Joining the Ray at %s for %s", config.ray_address, model_names)
        return config.plan_for_cluster(), joined_cluster(config.ray_address)

    plan = config.plan_for_machine(_gpu_memories(config), usable_cores())
    assert plan.workers and plan.per_gpu
    noun = "worker" if plan.workers == 1 else "workers"
    log.info("Starting %d %s %s for %s", plan.workers, plan.resource, noun, model_names)
    gpus = math.ceil(plan.workers / plan.per_gpu) if plan.resource == "GPU" else 0
    return plan, embedded_cluster(scratch, cpus=plan.workers, gpus=gpus)


def _gpu_memories(config: Config) -> list[int]:
    """The bytes of each GPU on this machine that the server can use."""
    if config.device == "cpu":
        return []
    if cause := why_gpus_are_unused():
        log.warning("Not every GPU is used: %s", cause)
    return [gpu_memory(index) for index in range(gpu_count())]


def _open_ports(server: grpc.aio.Server, config: Config) -> int:
    """Listen on the state folder's own socket and on the configured port. Gives the port's number."""
    _check_port(config, "port", config.port)
    server.add_insecure_port(local_address(config.state))
    if config.tls_cert is None or config.tls_key is None:
        return server.add_insecure_port(config.address(config.port))
    credentials = grpc.ssl_server_credentials([(config.tls_key.read_bytes(), config.tls_cert.read_bytes())])
    return server.add_secure_port(config.address(config.port), credentials)


def _check_port(config: Config, flag: str, port: int) -> None:
    """gRPC would not say why it cannot listen, and would fail only after the workers had started."""
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((config.host, port))
    except OSError as error:
        raise InputError(f"{flag}: cannot listen on {config.address(port)}: {error.strerror}") from None
