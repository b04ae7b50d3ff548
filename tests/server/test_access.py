"""Every RPC and HTTP route, with every kind of token. Both lists come from the server's code."""

import http.client
import socket
import ssl
from contextlib import closing
from urllib.parse import urlencode

import grpc
import pytest
from cryptography import x509
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2
from typer.testing import CliRunner

import pronc
from benchmarks.rig import Server, wait_until
from benchmarks.tanks import tanks_config
from pronc.target import Target
from pronc_api.convert import config_to_wire
from pronc_api.v1 import control_pb2, sessions_pb2, trials_pb2
from pronc_cli.main import app
from pronc_control.config import Config
from pronc_server.access import credentials
from pronc_server.access.grants import Access, Grant, digest
from pronc_server.web.app import build_app

RPCS = {
    method.name: method
    for module in (control_pb2, sessions_pb2, trials_pb2, reflection_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
SESSION_RPCS = sorted(RPCS.keys() - {"Control", "ServerReflectionInfo"})
READING_RPCS = {"ListSessions", "GetSession", "GetPlan", "ExportHistory", "GetSavings"}
STREAM_REQUESTS = [
    field.name for field in control_pb2.ControlRequest.DESCRIPTOR.oneofs_by_name["request"].fields
]
ROUTES = [
    (route.method, route.resource.canonical)
    for route in build_app(None, Access(None), 0).router.routes()
    if route.resource.canonical != "/healthz"
]
CONTROL_ROUTES = {path for method, path in ROUTES if method == "POST"} - {"/", "/sign-out"}
SESSION_ROUTES = {"/api/session", "/api/response", "/report", "/metrics", *CONTROL_ROUTES}


class SecuredServer(Server):
    """Has the session "oven". The token "other" controls only "kiln"."""

    def __init__(self, folder):
        self.credentials = folder / "credentials"
        self.ca = self.credentials / "cert.pem"
        super().__init__(folder, "--credentials", str(self.credentials))
        other = Grant(name="other", role="control", sessions=("kiln",))
        self.tokens = credentials.create(self.credentials, ["127.0.0.1"], days=1)
        self.tokens["other"] = credentials.add_token(self.credentials, other)
        self.tokens |= {"none": "", "wrong": self.tokens["control"][::-1]}

    def connect(self, token):
        return pronc.connect(self.address, token=token, ca=self.ca, timeout=30, wait=30)

    def rpc(self, name, token, **fields):
        """Return the status of a call with one request, and its responses."""
        method, target = RPCS[name], Target(self.address, token, self.ca)
        request = GetMessageClass(method.input_type)(**fields).SerializeToString()
        with target.channel() as channel:
            call = channel.stream_stream(f"/{method.containing_service.full_name}/{name}")
            try:
                replies = list(call(iter([request]), metadata=target.metadata))
            except grpc.RpcError as error:
                return error.code(), []
        return StatusCode.OK, [GetMessageClass(method.output_type).FromString(r) for r in replies]

    def http(self, method, path, token="", **headers):
        """Send a token both ways that one can be sent: in the header and in the sign-in form."""
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        form = urlencode({"token": token}) if method == "POST" else None
        tls = ssl.create_default_context(cafile=self.ca)
        with closing(http.client.HTTPSConnection(self.http_address, context=tls)) as connection:
            connection.request(method, f"{path}?session=oven", form, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
        return response

    def sign_in(self, token):
        """Return a new cookie, as a browser would send it."""
        return self.http("POST", "/", token).getheader("Set-Cookie").partition(";")[0]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with SecuredServer(tmp_path_factory.mktemp("secured")) as server:
        yield server


@pytest.fixture
def secured(running):
    """Whatever a test does, no token may reach the log."""
    config = config_to_wire(Config.parse(tanks_config()))
    opening = {"session": "oven", "config": config}
    running.rpc("Control", running.tokens["control"], writer="plant", open=opening)
    yield running
    log = running.log.read_text()
    assert "oven" in log
    for token in filter(None, running.tokens.values()):
        assert token[:20] not in log


@pytest.mark.parametrize("who", ["none", "wrong"])
@pytest.mark.parametrize("name", RPCS)
def test_every_rpc_refuses_a_missing_or_wrong_token(secured, name, who):
    assert secured.rpc(name, secured.tokens[who])[0] == StatusCode.UNAUTHENTICATED


@pytest.mark.parametrize("name", SESSION_RPCS)
def test_a_session_rpc_needs_the_role_and_the_session(secured, name):
    if name == "ListSessions":
        listed = {who: secured.rpc(name, secured.tokens[who])[1] for who in ("read", "other")}
        assert "oven" in str(listed["read"])
        assert "oven" not in str(listed["other"])
        return
    whos = ("other", "read", "control")
    fields = {"session": "oven"} | ({"force": True} if name == "DeleteSession" else {})
    codes = {who: secured.rpc(name, secured.tokens[who], **fields)[0] for who in whos}
    assert codes["other"] == StatusCode.PERMISSION_DENIED
    assert codes["read"] == (StatusCode.OK if name in READING_RPCS else codes["other"])
    assert codes["control"] in (StatusCode.OK, StatusCode.INVALID_ARGUMENT)


def test_a_command_sends_its_token_with_each_of_its_calls(secured):
    export = ("sessions", "export", "oven", "--ca", str(secured.ca))
    assert secured.run(*export, "--token", secured.tokens["read"]).stdout.startswith("time,step")
    assert "needs a token" in secured.run(*export).stderr


@pytest.mark.parametrize("kind", STREAM_REQUESTS)
def test_every_request_in_the_stream_needs_control_of_its_session(secured, kind):
    request = {
        "open": {"session": "oven", "config": config_to_wire(Config.parse(tanks_config()))},
        "steps": {"steps": [{"session": "oven", "y": [50, 50]}]},
        "change_mode": {"session": "oven", "mode": "MODE_FROZEN"},
        "leave": {"session": "oven"},
        "confirm": {"session": "oven"},
    }[kind]

    def code(who):
        _, [reply] = secured.rpc("Control", secured.tokens[who], writer="plant", **{kind: request})
        return (reply.outcomes.outcomes[0] if kind == "steps" else reply).error.code

    def session():
        _, [reply] = secured.rpc("GetSession", secured.tokens["read"], session="oven")
        return reply.status, reply.events

    before = session()
    assert code("read") == code("other") == StatusCode.PERMISSION_DENIED.value[0]
    assert session() == before
    assert code("control") == 0
    assert session() != before or kind == "confirm"
    if kind == "change_mode":
        assert session()[1][-1].by == "control (plant)"


@pytest.mark.parametrize("who", ["read", "other"])
def test_reflection_answers_any_valid_token(secured, who):
    _, [reply] = secured.rpc("ServerReflectionInfo", secured.tokens[who], list_services="")
    assert "pronc_api.v1.ControlService" in str(reply)


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_every_route_needs_a_token_and_shows_only_its_sessions(secured, method, path):
    answers = {who: secured.http(method, path, token) for who, token in secured.tokens.items()}
    # A control that is let in finds a form, where it takes only JSON.
    allowed = 400 if path in CONTROL_ROUTES else 303 if method == "POST" else 200
    assert {who: answer.status for who, answer in answers.items()} == {
        "none": 401,
        "wrong": 401,
        "read": 403 if path in CONTROL_ROUTES else allowed,
        "control": allowed,
        "other": 403 if path in SESSION_ROUTES else allowed,
    }
    if (method, path) == ("GET", "/api/sessions"):
        assert "oven" in answers["read"].text
        assert "oven" not in answers["other"].text


def test_the_metrics_say_when_the_certificate_expires(secured):
    lines = secured.http("GET", "/metrics", secured.tokens["read"]).text.splitlines()
    [expiry] = [line.split()[1] for line in lines if line.startswith("pronc_certificate_expiry")]
    certificate = x509.load_pem_x509_certificate(secured.ca.read_bytes())
    assert float(expiry) == certificate.not_valid_after_utc.timestamp()


def test_health_checks_need_no_token(secured):
    assert secured.http("GET", "/healthz").text == "ok\n"
    with Target(secured.address, None, secured.ca).channel() as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert reply.status == reply.SERVING


def test_neither_port_speaks_without_tls(secured):
    with pytest.raises(pronc.UnavailableError):
        pronc.connect(secured.address, token=secured.tokens["control"], wait=0.5)
    with closing(http.client.HTTPConnection(secured.http_address)) as connection:
        connection.request("GET", "/healthz")
        with pytest.raises((ConnectionError, http.client.HTTPException)):
            connection.getresponse()


@pytest.mark.parametrize("file", ["key.pem", "tokens.json"])
def test_a_ca_that_is_no_certificate_is_named(secured, file):
    with pytest.raises(pronc.InvalidArgumentError, match=f"ca: .*{file} is not a PEM certificate"):
        pronc.connect(secured.address, ca=secured.credentials / file)


def test_a_server_that_is_there_but_not_trusted_is_not_called_absent(
    secured, shared_server, tmp_path
):
    credentials.create(tmp_path, ["127.0.0.1"], days=1)
    for address, ca, advice in [
        (secured.address, tmp_path / "cert.pem", "`ca` must be this server's certificate"),
        (secured.http_address, secured.ca, "It may be the page's"),
        (shared_server.address, secured.ca, "This server has no TLS"),
    ]:
        done = CliRunner().invoke(app, ["sessions", "list", "--server", address, "--ca", str(ca)])
        assert advice in str(done.exception)


def test_a_cookie_alone_opens_the_page_but_cannot_move_an_actuator(secured):
    header = secured.http("POST", "/", secured.tokens["control"]).getheader("Set-Cookie")
    cookie, *attributes = header.split("; ")
    assert {"HttpOnly", "Secure", "SameSite=Lax"} <= set(attributes)
    assert secured.http("GET", "/api/session", Cookie=cookie).status == 200
    held = cookie.partition("=")[2]
    for key in ("", held):
        headers = {"Cookie": cookie, "Pronc-Key": key}
        assert secured.http("POST", "/api/mode", **headers).status == 403
    assert secured.rpc("SetMode", held, session="oven")[0] == StatusCode.UNAUTHENTICATED


def test_the_tokens_file_opens_nothing(secured):
    stored = digest(secured.tokens["control"])
    assert stored in (secured.credentials / "tokens.json").read_text()
    assert secured.http("GET", "/api/session", stored).status == 401
    name = secured.sign_in(secured.tokens["control"]).partition("=")[0]
    assert secured.http("GET", "/api/session", Cookie=f"{name}={stored}").status == 401


def test_a_revoked_token_loses_its_open_stream_and_its_cookie(secured):
    token = credentials.add_token(secured.credentials, Grant(name="brief", role="control"))
    wait_until(lambda: secured.http("GET", "/", token).status == 200)
    cookie = secured.sign_in(token)
    assert secured.http("GET", "/", Cookie=cookie).status == 200
    with secured.connect(token) as client:
        session = client.open("brief", tanks_config())
        session.step([50, 50])
        credentials.revoke(secured.credentials, "brief")
        wait_until(lambda: secured.http("GET", "/", Cookie=cookie).status == 401)
        with pytest.raises(pronc.AccessError, match="revoked"):
            session.step([50, 50])


def test_a_damaged_tokens_file_neither_opens_the_server_nor_locks_plants_out(secured):
    file = secured.credentials / "tokens.json"
    intact = file.read_bytes()
    file.write_bytes(intact[:-20])
    try:
        wait_until(lambda: "tokens file cannot be read" in secured.log.read_text())
        statuses = [secured.http("GET", "/", secured.tokens[w]).status for w in ("none", "read")]
    finally:
        file.write_bytes(intact)
    assert statuses == [401, 200]


def test_a_lost_tokens_file_is_logged_once_each_time(tmp_path, caplog):
    token, file = credentials.create(tmp_path, ["localhost"], 1)["read"], tmp_path / "tokens.json"
    access = Access(file)
    for losses in (1, 2):
        kept = file.rename(tmp_path / "kept")
        access.reload()
        access.reload()
        assert (len(caplog.records), access.authenticate(token).name) == (losses, "read")
        kept.rename(file)
        access.reload()


def test_a_malformed_request_does_not_put_its_token_in_the_log(secured):
    host, port = secured.http_address.split(":")
    request = f"GET / HTTP/1.1\r\nAuthorization: Bearer {secured.tokens['control']}\0\r\n\r\n"
    tls = ssl.create_default_context(cafile=secured.ca)
    with tls.wrap_socket(socket.create_connection((host, port)), server_hostname=host) as link:
        link.sendall(request.encode())
        assert b" 400 " in link.recv(100)


@pytest.mark.parametrize("option", ["--listen", "--http"])
def test_off_loopback_the_server_refuses_to_start_without_credentials(tmp_path, option):
    with pytest.raises(RuntimeError, match="pronc credentials create"):
        Server(tmp_path, option, "0.0.0.0:0").start()
