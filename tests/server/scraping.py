"""A server's metrics, as Prometheus would read them."""

from prometheus_client.parser import text_string_to_metric_families


def samples(server, name):
    families = text_string_to_metric_families(server.get("/metrics"))
    return [sample for family in families for sample in family.samples if sample.name == name]


def total(server, name):
    found = samples(server, name)
    assert found, f"there is no {name}"
    return sum(sample.value for sample in found)
