"""A server without credentials trusts its own machine, but not the sites open in its browser."""

import http.client
from contextlib import closing

import pytest

from benchmarks.tanks import tanks_config


def get(server, path, **headers):
    with closing(http.client.HTTPConnection(server.http_address)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.read()
    return response


@pytest.mark.parametrize("path", ["/", "/api/sessions", "/metrics"])
@pytest.mark.parametrize("host", ["site.example:9464", "localhost.site.example", "0.0.0.0:1", ""])
def test_a_name_rebound_to_loopback_is_refused(shared_server, host, path):
    assert get(shared_server, path, Host=host).status == 403


@pytest.mark.parametrize("host", ["localhost", "localhost:8000", "127.0.0.1:1", "[::1]", "[::1]:1"])
def test_every_name_of_loopback_is_served(shared_server, host):
    assert get(shared_server, "/api/sessions", Host=host).status == 200


@pytest.mark.parametrize("origin", ["https://site.example", "http://127.0.0.1:1", "null"])
def test_another_origin_is_refused(shared_server, origin):
    response = get(shared_server, "/api/sessions", Origin=origin)
    assert response.status == 403
    assert response.getheader("Access-Control-Allow-Origin") is None


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        ('{"mode": "off"}', {"Origin": "http://127.0.0.1:1"}, 403, "Origin: "),
        ('{"mode": "off"}', {"Content-Type": "text/plain"}, 400, "Content-Type: "),
        ('{"mode": "off"', {}, 400, "body: "),
        ('{"mode": "on"}', {}, 400, "mode: "),
        ('{"mode": "manual", "u": [NaN, 1]}', {}, 400, "u[0]: "),
        ('{"mode": "manual", "u": [1]}', {}, 400, "u: "),
        ('{"mode": "manual", "u": [1, 101]}', {}, 400, "pump_1 = 101 is outside"),
        ('{"mode": "manual", "known": -1}', {}, 400, "known: "),
        ('{"mode": "manual", "expires": 1}', {}, 409, "too late"),
    ],
)
def test_a_bad_order_names_its_cause_and_changes_nothing(
    shared_server, client, operator, *, body, headers, status, cause
):
    client.open(operator.name, tanks_config())
    with closing(http.client.HTTPConnection(shared_server.http_address)) as connection:
        headers = {"Content-Type": "application/json"} | headers
        connection.request("POST", f"/api/mode?session={operator.name}", body, headers)
        response = connection.getresponse()
        assert response.status == status
        assert cause in response.read().decode()
    assert operator.mode == "learning"


def test_a_health_check_may_come_under_any_name(shared_server):
    assert get(shared_server, "/healthz", Host="replica-1").status == 200
