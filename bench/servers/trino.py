"""A Trino server with catalogs on Sheaf, and on PostgreSQL with that connector's defaults."""

import urllib.parse
from collections.abc import Mapping

from bench.figures import require
from bench.lab import Lab
from bench.servers.postgres import Postgres
from bench.servers.sheaf import Sheaf
from tests.jvm.trino_server import HOME, PLUGIN, Properties, Trino

# From the jvm.config that Trino's manual recommends.
JVM_FLAGS = [
    *("-Xms4G", "-Xmx4G", "-XX:+UseG1GC", "-XX:G1HeapRegionSize=32M"),
    *("-XX:ReservedCodeCacheSize=512M", "-Djdk.nio.maxCachedBufferSize=2000000"),
]


def sheaf_catalog(sheaf: Sheaf) -> Properties:
    return {"connector.name": "v3io", "v3io.api": sheaf.url, "v3io.access-key": sheaf.access_key}


def postgres_catalog(postgres: Postgres) -> Properties:
    url = urllib.parse.urlsplit(postgres.url)
    return {
        "connector.name": "postgresql",
        "connection-url": f"jdbc:postgresql://{url.hostname}:{url.port}{url.path}?{url.query}",
        "connection-user": url.username,
        "connection-password": url.password,
    }


def start_trino(lab: Lab, catalogs: Mapping[str, Properties]) -> Trino:
    require(HOME.exists(), "Trino is missing. Install micromamba, which will fetch it")
    require(PLUGIN.exists(), f"{PLUGIN} is missing. ./dev build jvm makes it")
    return lab.enter_context(Trino(lab.new_folder(), catalogs, JVM_FLAGS))
