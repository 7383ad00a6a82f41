"""Keeps a copy of a table that others go on writing: first a scan, and then the change feed.

Start a server with `./dev run`, then: ./dev python examples/replica.py [ENDPOINT]
"""

import random
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import sheafdb


class Replica:
    """The rows of a table whose feed keeps new images, by their names."""

    def __init__(self, table: sheafdb.Table) -> None:
        self.table = table
        self._copy()

    def _copy(self) -> None:
        # The cursor comes first. What changes during the scan is then in the feed as well.
        self.cursor = self.table.changes("now").cursor
        self.rows = {row.pop("__name"): row for row in self.table.scan()}

    def catch_up(self) -> None:
        try:
            changes = self.table.changes(cursor=self.cursor)
            for change in changes:
                self._apply(change)
            self.cursor = changes.cursor
        except sheafdb.TableGoneError:
            self._copy()
            self.catch_up()

    def _apply(self, change: sheafdb.Change) -> None:
        """Applying a change that the scan has seen already does no harm."""
        if change.kind == "drop":
            inside = f"{change.key}/"
            self.rows = {key: row for key, row in self.rows.items() if not key.startswith(inside)}
        elif change.new is None:
            self.rows.pop(change.key, None)
        else:
            self.rows[change.key] = change.new


def sell(stock: sheafdb.Table) -> None:
    for _ in range(100):
        product = f"product{random.randrange(1000)}"
        if random.random() < 0.2:
            stock.delete(product)
        else:
            stock.update(product, "left = if_not_exists(left, 50) - 1")


def main() -> None:
    with sheafdb.Client(*sys.argv[1:2]) as client:
        stock = client.table("bigdata", f"stock-{uuid.uuid4().hex}")
        with stock.batch() as batch:
            for number in range(1000):
                batch.put(f"product{number}", {"left": 50})
        stock.set_changes("new")

        with ThreadPoolExecutor(3) as pool:
            sellers = [pool.submit(sell, stock) for _ in range(3)]
            replica = Replica(stock)
            while not all(seller.done() for seller in sellers):
                replica.catch_up()
            for seller in sellers:
                seller.result()
        replica.catch_up()
        rows = {row.pop("__name"): row for row in stock.scan()}
        print("the replica equals the table:", replica.rows == rows)
        stock.drop()


if __name__ == "__main__":
    main()
