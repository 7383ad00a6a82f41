"""Reads /_/metrics with Prometheus' own parser."""

from prometheus_client.parser import text_string_to_metric_families


def samples(api):
    reply = api.request("GET", "/_/metrics")
    assert reply.status == 200, reply.body
    families = text_string_to_metric_families(reply.body.decode())
    return [sample for family in families for sample in family.samples]


def metric(api, name, **labels):
    """The sum of the samples with that name and those labels."""
    return sum(
        s.value for s in samples(api) if s.name == name and labels.items() <= s.labels.items()
    )
