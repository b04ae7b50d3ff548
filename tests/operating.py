"""What an operator does to one session, without the cost of starting a command."""

import grpc

from pronc_api.convert import MODE_CODES, MODES, SOURCES
from pronc_api.v1 import sessions_pb2 as wire
from pronc_api.v1.sessions_pb2_grpc import SessionServiceStub

PATIENT = {"wait_for_ready": True, "timeout": 60}


class Operator:
    def __init__(self, server, name):
        self.name = name
        self._channel = grpc.insecure_channel(
            server.address, [("grpc.max_reconnect_backoff_ms", 100)]
        )
        self.service = SessionServiceStub(self._channel)

    def set_mode(self, mode, u=(), **fields):
        request = wire.SetModeRequest(session=self.name, mode=MODE_CODES[mode], u=u, **fields)
        return self.service.SetMode(request, **PATIENT)

    def show(self):
        return self.service.GetSession(wire.GetSessionRequest(session=self.name), **PATIENT)

    def delete(self):
        request = wire.DeleteSessionRequest(session=self.name, force=True)
        self.service.DeleteSession(request, **PATIENT)

    @property
    def status(self):
        return self.show().status

    @property
    def mode(self):
        return MODES[self.status.mode]

    def events(self, *kinds):
        return [event for event in self.show().events if event.kind in kinds]

    def rows(self):
        pages = self.service.ExportHistory(wire.ExportHistoryRequest(session=self.name), **PATIENT)
        return [row for page in pages for row in page.rows]

    def history(self):
        return [(r.step, r.u[0], SOURCES[r.source], MODES[r.mode]) for r in self.rows()]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._channel.close()
