"""The AWS SDK for pandas."""

from decimal import Decimal

import awswrangler as wr
import pandas as pd
import pytest
from boto3.dynamodb.conditions import Attr, Key
from dynamodb_harness import Table, index

HALF = Decimal("0.5")  # awswrangler cannot join segments whose decimals differ in scale.
# `name` and `Status` are reserved words, which awswrangler learns from the server's message.
FRAME = pd.DataFrame(
    {"pk": f"p{n % 4}", "sk": n, "name": f"n{n}", "Status": "ab"[n % 2], "km": n % 8 + HALF}
    for n in range(130)
)


@pytest.fixture
def trips(client, endpoint):
    wr.config.dynamodb_endpoint_url = endpoint
    by_status = index("by_status", "Status", "sk")
    types = {"pk": "S", "sk": "N", "Status": "S"}
    table = Table.create(client, types, GlobalSecondaryIndexes=[by_status])
    wr.dynamodb.put_df(FRAME, table.name, use_threads=2)
    return table.name


def rows(frame):
    return sorted(frame.to_dict("records"), key=lambda row: row["sk"])


def test_a_frame_comes_back_by_scan_by_key_and_by_index(trips):
    def read(**options):
        return rows(wr.dynamodb.read_items(trips, **options))

    assert read(allow_full_scan=True, use_threads=3) == rows(FRAME)
    assert read(partition_values=["p1"], sort_values=[5]) == rows(FRAME[5:6])
    keys = {"partition_values": list(FRAME.pk[:100]), "sort_values": list(range(100))}
    assert read(**keys) == rows(FRAME[:100])
    assert read(filter_expression=Attr("km").lt(1)) == rows(FRAME[::8])
    odd = Key("Status").eq("b") & Key("sk").lt(6)
    assert read(index_name="by_status", key_condition_expression=odd) == rows(FRAME[1:6:2])
    assert len(read(max_items_evaluated=7, use_threads=False)) == 7


def test_reserved_words_among_the_columns_are_repaired(trips):
    columns = ["sk", "name", "Status"]
    found = wr.dynamodb.read_items(trips, allow_full_scan=True, columns=columns, use_threads=False)
    assert rows(found) == rows(FRAME[columns])


def test_partiql_and_deletes(trips):
    change = f'UPDATE "{trips}" SET km = ? WHERE pk = ? AND sk = ?'
    wr.dynamodb.execute_statement(change, [Decimal("0.3"), "p1", 1])
    wr.dynamodb.delete_items(FRAME[6:].to_dict("records"), trips)
    found = wr.dynamodb.read_partiql_query(f'SELECT sk, km FROM "{trips}" WHERE pk = ?', ["p1"])
    assert rows(found) == [{"sk": 1, "km": Decimal("0.3")}, {"sk": 5, "km": 5 + HALF}]
