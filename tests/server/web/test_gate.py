"""A server without credentials trusts its own machine, but not the sites open in its browser."""

import http.client
from contextlib import closing

import pytest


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


def test_a_health_check_may_come_under_any_name(shared_server):
    assert get(shared_server, "/healthz", Host="replica-1").status == 200
