"""Exit with 0 if this machine's server has a worker, and with 1 if not."""

import argparse
from typing import Any

from gensearch_cli.environment import add_state_flag
from gensearch_core.errors import GenSearchError

TIMEOUT_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_state_flag(parser)


def run(args: argparse.Namespace) -> int:
    import grpc
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    from gensearch_server.state import local_address

    try:
        with grpc.insecure_channel(local_address(args.state)) as channel:
            stub: Any = health_pb2_grpc.HealthStub(channel)  # its type stubs lack the calls
            reply = stub.Check(health_pb2.HealthCheckRequest(), timeout=TIMEOUT_SECONDS)
    except grpc.RpcError:
        raise GenSearchError(f"{args.state}: no server answers for this state folder") from None
    print(reply.ServingStatus.Name(reply.status))
    return 0 if reply.status == reply.SERVING else 1
