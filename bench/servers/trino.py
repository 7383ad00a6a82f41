"""A Trino server with two catalogs: `v3io` on Sheaf, and `postgresql` with its defaults."""

import urllib.parse

from bench.figures import require
from bench.lab import Lab
from bench.servers.postgres import Postgres
from bench.servers.sheaf import Sheaf
from tests.jvm.trino_server import HOME, PLUGIN, Trino

# From the jvm.config that Trino's manual recommends.
JVM_FLAGS = [
    *("-Xms4G", "-Xmx4G", "-XX:+UseG1GC", "-XX:G1HeapRegionSize=32M"),
    *("-XX:ReservedCodeCacheSize=512M", "-Djdk.nio.maxCachedBufferSize=2000000"),
]


def start_trino(lab: Lab, sheaf: Sheaf, postgres: Postgres) -> Trino:
    require(HOME.exists(), "Trino is missing. Install micromamba, which will fetch it")
    require(PLUGIN.exists(), f"{PLUGIN} is missing. ./dev build jvm makes it")
    url = urllib.parse.urlsplit(postgres.url)
    catalogs = {
        "v3io": {
            "connector.name": "v3io",
            "v3io.api": sheaf.url,
            "v3io.access-key": sheaf.access_key,
        },
        "postgresql": {
            "connector.name": "postgresql",
            "connection-url": f"jdbc:postgresql://{url.hostname}:{url.port}{url.path}?{url.query}",
            "connection-user": str(url.username),
            "connection-password": str(url.password),
        },
    }
    return lab.enter_context(Trino(lab.new_folder(), catalogs, JVM_FLAGS))
