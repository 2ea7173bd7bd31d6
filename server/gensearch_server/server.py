"""Starts the parts in order (models, Ray, workers, port), and stops them in the reverse."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Mapping

import grpc
from gensearch.devices import gpu_count, usable_cores
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from gensearch_core.errors import InputError
from gensearch_models.model import SHIPPED, Model, load_model
from gensearch_proto.transport import SERVER_OPTIONS
from gensearch_proto.v1 import gensearch_pb2, gensearch_pb2_grpc
from gensearch_server.cluster import Cluster, embedded_cluster
from gensearch_server.config import Config
from gensearch_server.dispatcher import Dispatcher
from gensearch_server.pool import Pool, race
from gensearch_server.service import Service

log = logging.getLogger(__name__)

SERVICE_NAME = gensearch_pb2.DESCRIPTOR.services_by_name["GenSearch"].full_name
GRACE_SECONDS = 5  # for open calls to finish after a signal


def serve(config: Config, on_ready: Callable[[str], None]) -> None:
    """Until SIGTERM or SIGINT. `on_ready` gets HOST:PORT once every worker can solve."""
    resource, count = config.workers_wanted(gpu_count(), usable_cores())
    models = {name: load_model(source) for name, source in ({name: name for name in SHIPPED} | config.models).items()}
    _check_port(config)
    config.state.mkdir(parents=True, exist_ok=True)
    log.info("Starting %d %s worker%s for %s", count, resource, "s" * (count > 1), ", ".join(models))
    with embedded_cluster(cpus=count, gpus=count if resource == "GPU" else 0, logs=config.state) as cluster:
        asyncio.run(_run(config, models, cluster, on_ready))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)  # an impatient second signal must not leave Ray half stopped


async def _run(config: Config, models: Mapping[str, Model], cluster: Cluster, on_ready: Callable[[str], None]) -> None:
    stopping, ready = asyncio.Event(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):  # only now, because starting Ray replaces the handlers
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    dispatcher, checks, places = Dispatcher(), health.aio.HealthServicer(), cluster.places()

    async def workers_changed() -> None:
        statuses = health_pb2.HealthCheckResponse
        for name in ("", SERVICE_NAME):
            await checks.set(name, statuses.SERVING if dispatcher.seats else statuses.NOT_SERVING)
        if len(dispatcher.seats) >= places:
            ready.set()

    async def listen() -> None:
        await race(ready.wait(), stopping.wait())
        if stopping.is_set():
            return
        server = grpc.aio.server(options=SERVER_OPTIONS)
        gensearch_pb2_grpc.add_GenSearchServicer_to_server(Service(models, dispatcher), server)
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        reflection.enable_server_reflection([SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        _check_port(config)
        port = server.add_insecure_port(config.address(config.port))
        await server.start()
        try:
            on_ready(config.address(port))
            await stopping.wait()
            log.info("Stopping")
            await checks.enter_graceful_shutdown()
        finally:
            await server.stop(GRACE_SECONDS)

    await race(listen(), Pool(cluster, models, dispatcher, config.patience, workers_changed).run())


def _check_port(config: Config) -> None:
    """gRPC would not say why it cannot listen, and only after the workers had started."""
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((config.host, config.port))
    except OSError as error:
        raise InputError(f"port: cannot listen on {config.address(config.port)}: {error.strerror}") from None
