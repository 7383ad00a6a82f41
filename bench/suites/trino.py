"""Trino on the flights in Sheaf, beside the same Trino on the flights in PostgreSQL.

Trino and both servers share both cores.
"""

from bench.engines import LATE_FLIGHTS, TOTALS, Aggregate, Engine, Stores
from bench.figures import require
from bench.flights import TABLE
from bench.lab import Lab
from bench.servers.sheaf import CONTAINER
from bench.servers.trino import postgres_catalog, sheaf_catalog, start_trino
from bench.suites.analysts import COPIES
from tests.jvm.trino_server import Trino


def _is_pushed(server: Trino, query: Aggregate, table: str, stores: Stores) -> bool:
    server(query.sql.format(table))
    return bool(server.stats["processedRows"] < stores.flights.rows)


def trino(lab: Lab) -> None:
    """aggregates in Trino, beside its PostgreSQL connector, and rows read for one aircraft"""
    all_stores = [lab.shared(Stores, copies) for copies in COPIES]
    catalogs = {f"v3io{it.copies}": sheaf_catalog(it.sheaf) for it in all_stores}
    catalogs |= {f"postgres{it.copies}": postgres_catalog(it.postgres) for it in all_stores}
    server = start_trino(lab, catalogs)
    engine = Engine("Trino", server, server.rows_read)
    for stores in all_stores:
        in_sheaf = f"v3io{stores.copies}.{CONTAINER}.{TABLE}"
        in_postgres = f"postgres{stores.copies}.public.{TABLE}"
        for query in (TOTALS, LATE_FLIGHTS):
            is_pushed = _is_pushed(server, query, in_postgres, stores)
            require(
                _is_pushed(server, query, in_sheaf, stores) == is_pushed,
                f"only one of the stores computed the {query.name}",
            )
            way = "which computes the aggregate" if is_pushed else "which sends the rows"
            engine.compare(lab, stores, query, in_sheaf, {way: in_postgres})
        engine.read_one_aircraft(lab, stores.flights, in_sheaf)
