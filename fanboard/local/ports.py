"""Ports on the loopback interface, which is all that the local stack listens on."""

import os
import socket

from fanboard_domain.errors import Conflict, FanboardError

DEFAULT_PORT = 8640
HOST = "127.0.0.1"


def free_port(wanted: int = 0) -> int:
    """Check that a port is free, or find one that is when given 0."""
    try:
        with socket.create_server((HOST, wanted)) as probe:
            # A connection that has just ended keeps Linux from giving the port to another caller for a
            # minute. A server that asks for it by number still gets it.
            with socket.create_connection(probe.getsockname()):
                probe.accept()[0].close()
            return int(probe.getsockname()[1])
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise Conflict(
            f"Cannot listen on port {wanted}: {cause}. "
            "Choose another with --port, or any free one with --port 0."
        ) from None


def usual_port_or_any() -> int:
    try:
        return free_port(DEFAULT_PORT)
    except FanboardError:
        return 0
