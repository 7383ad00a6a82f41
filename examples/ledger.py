"""A ledger. A customer's balances and history are one row group, so they change together.

    ann.account:checking    balance
    ann.account:savings     balance
    ann.history:0000000001  source, target, cents, at

Start a server with `./dev run`, then: ./dev python examples/ledger.py [ENDPOINT]
"""

import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import sheafdb


class TransferRefused(Exception):
    pass


class Ledger:
    """One customer's accounts."""

    def __init__(self, table: sheafdb.Table, customer: str) -> None:
        if "." in customer:
            raise ValueError("a period would end the group key; use a customer id without one")
        self.table = table
        self.customer = customer

    def open(self, account: str, cents: int) -> None:
        self.table.put(self._key(account), {"balance": cents}, mode="create")

    def transfer(self, source: str, target: str, cents: int) -> int:
        """Moves money and records it. Returns the number of the history row."""
        if cents <= 0:
            raise TransferRefused("the amount must be positive")

        def decide(tx: sheafdb.Transaction) -> int:
            debited, credited = tx.get_many([self._key(source), self._key(target)])
            if debited is None or credited is None:
                raise TransferRefused(f"open both {source} and {target} first")
            if debited["balance"] < cents:
                raise TransferRefused(f"{source} holds only {debited['balance']}")
            # ";" follows ":", so this range is every key that starts with "history:".
            last = tx.scan(self.customer, start="history:", end="history;", reverse=True, limit=1)
            number: int = last[0]["number"] + 1 if last else 1

            tx.update(self._key(source), "balance = balance - :cents", values={"cents": cents})
            tx.update(self._key(target), "balance = balance + :cents", values={"cents": cents})
            now = datetime.now(timezone.utc)  # noqa: UP017 - datetime.UTC needs Python 3.11.
            tx.put(
                f"{self.customer}.history:{number:010}",
                {"number": number, "source": source, "target": target, "cents": cents, "at": now},
            )
            return number

        return self.table.transact(decide)

    def balances(self) -> dict[str, int]:
        accounts = self.table.scan(self.customer, start="account:", end="account;")
        return {item["__name"].partition(".account:")[2]: item["balance"] for item in accounts}

    def history(self) -> list[sheafdb.Item]:
        return list(self.table.scan(self.customer, start="history:", end="history;"))

    def _key(self, account: str) -> str:
        return f"{self.customer}.account:{account}"


def main() -> None:
    with sheafdb.Client(*sys.argv[1:2]) as client:
        table = client.table("bigdata", f"ledger-{uuid.uuid4().hex}")
        ann = Ledger(table, "ann")
        ann.open("checking", 100)
        ann.open("savings", 0)

        def save(cents: int) -> str:
            try:
                return f"transfer {ann.transfer('checking', 'savings', cents)} made"
            except TransferRefused as refusal:
                return f"refused: {refusal}"

        # Five transfers race for money that covers three.
        with ThreadPoolExecutor(5) as pool:
            print(*sorted(pool.map(save, [30] * 5)), sep="\n")
        print("balances:", ann.balances())
        for row in ann.history():
            print(f"history {row['number']}: {row['cents']} {row['source']} -> {row['target']}")
        table.drop()


if __name__ == "__main__":
    main()
