"""A TCP proxy on loopback that injects network faults."""

import contextlib
import queue
import socket
import threading
import time
from typing import Any, Literal

from .process import HOST


def start_daemon_thread(function, *arguments: Any) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def close_sockets(*sockets: socket.socket) -> None:
    for connection in sockets:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class Proxy:
    """Forwards connections from `port` to `server_port`.

    `delay_seconds` is added in each direction. While `refuses_connections` is set, new connections are closed at once.
    """

    def __init__(self, server_port: int) -> None:
        self.delay_seconds = 0.0
        self.refuses_connections = False
        self.disconnected = threading.Event()
        self._server_port = server_port
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self._sockets: set[socket.socket] = set()
        self._pending_fault: tuple[bytes, Literal["pause", "deliver", "drop"]] | None = None
        self._forwarding = threading.Event()
        self._forwarding.set()

    def disconnect_clients(self) -> None:
        """Closes every open connection."""
        close_sockets(*self._sockets.copy())

    def disconnect_on_request(self, pattern: bytes, *, deliver: bool = True) -> None:
        """Disconnects the next client whose request contains `pattern` (case-insensitive), then sets `disconnected`.

        With `deliver`, the server still receives the request, so the client cannot know whether a COMMIT succeeded.
        """
        self.disconnected.clear()
        self._pending_fault = (pattern.lower(), "deliver" if deliver else "drop")

    def clear_faults(self) -> None:
        self._pending_fault = None

    def pause(self) -> None:
        """Stops forwarding data and EOF until resume(). Connections stay open."""
        self._forwarding.clear()

    def pause_on_request(self, pattern: bytes) -> None:
        """Pauses at the next request that contains `pattern` (case-insensitive), before forwarding it."""
        self._pending_fault = (pattern.lower(), "pause")

    @property
    def is_paused(self) -> bool:
        return not self._forwarding.is_set()

    def resume(self) -> None:
        self._forwarding.set()

    def _accept_connections(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                start_daemon_thread(self._serve_connection, self._listener.accept()[0])

    def _serve_connection(self, client: socket.socket) -> None:
        with client, socket.socket() as server:
            if self.refuses_connections or server.connect_ex((HOST, self._server_port)):
                return
            self._sockets |= {client, server}
            requests, responses = queue.Queue(64), queue.Queue(64)
            jobs = [
                (self._receive_chunks, client, requests, True),
                (self._send_chunks, server, requests),
                (self._receive_chunks, server, responses, False),
                (self._send_chunks, client, responses),
            ]
            threads = [threading.Thread(target=job, args=arguments, daemon=True) for job, *arguments in jobs]
            for connection in (client, server):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            self._sockets -= {client, server}

    def _receive_chunks(self, source: socket.socket, chunks: queue.Queue, is_client: bool) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                pattern, action = self._pending_fault or (b"", None)
                if is_client and action and pattern in data.lower():
                    self._pending_fault = None
                    if action != "pause":
                        close_sockets(source)
                        if action == "deliver":
                            chunks.put((0, data))
                        self.disconnected.set()
                        break
                    self.pause()
                chunks.put((time.monotonic() + self.delay_seconds, data))
        chunks.put((0, b""))

    def _send_chunks(self, target: socket.socket, chunks: queue.Queue) -> None:
        while True:
            send_time, data = chunks.get()
            if (remaining_seconds := send_time - time.monotonic()) > 0:
                time.sleep(remaining_seconds)
            self._forwarding.wait()
            if not data:
                close_sockets(target)
                return
            with contextlib.suppress(OSError):
                target.sendall(data)

    def __enter__(self) -> Proxy:
        start_daemon_thread(self._accept_connections)
        return self

    def __exit__(self, *_: Any) -> None:
        close_sockets(self._listener)
        self._listener.close()
        self.resume()
        self.disconnect_clients()
