"""A link on loopback that a test can cut, or hold up so that what was sent arrives late."""

import socket
import threading
from contextlib import suppress

from benchmarks.rig import free_port


class Relay:
    def __init__(self, server):
        self._target = ("127.0.0.1", int(server.address.rpartition(":")[2]))
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        self._listener = socket.create_server(("127.0.0.1", port))
        self._sockets, self._cut, self._flowing = [], False, threading.Event()
        self._lock = threading.Lock()
        self.mend()

    def cut(self):
        with self._lock:
            self._cut, sockets, self._sockets = True, self._sockets, []
        for end in sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
        self._flowing.set()

    def hold(self):
        self._flowing.clear()

    def mend(self):
        self._cut = False
        self._flowing.set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                self._join(self._listener.accept()[0])

    def _join(self, near):
        with self._lock:
            try:
                if self._cut:
                    raise ConnectionRefusedError
                far = socket.create_connection(self._target)
            except OSError:
                near.close()
                return
            self._sockets += [near, far]
            for source, sink in ((near, far), (far, near)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pump, args=(source, sink), daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                self._flowing.wait()
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
