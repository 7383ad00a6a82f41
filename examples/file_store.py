"""A file store in a tall table. Each block is a row, and all of an owner's rows are one group.

    ann.notes.txt:000000    data
    ann.notes.txt:000001    data

A file is written, read and renamed in one transaction, so nobody sees part of one.

Start a server with `./dev run`, then: ./dev python examples/file_store.py [ENDPOINT]
"""

import random
import sys
import urllib.parse
import uuid
import zlib

import sheafdb

BLOCK_BYTES = 64 * 1024
# In base64, a file must fit in one request.
FILE_BYTES = 8 * 1024 * 1024


class FileStore:
    """One owner's files."""

    def __init__(self, table: sheafdb.Table, owner: str) -> None:
        if "." in owner:
            raise ValueError("a period would end the group key; use an owner id without one")
        self.table = table
        self.owner = owner

    def write(self, name: str, content: bytes) -> None:
        if len(content) > FILE_BYTES:
            raise ValueError(f"a file may have at most {FILE_BYTES} bytes")
        # An empty file has one empty block. Compressed, no block can look like a stored array.
        offsets = range(0, max(len(content), 1), BLOCK_BYTES)
        blocks = [zlib.compress(content[offset : offset + BLOCK_BYTES]) for offset in offsets]

        def replace(tx: sheafdb.Transaction) -> None:
            for old in self._blocks(tx, name, "__name")[len(blocks) :]:
                tx.delete(old["__name"])
            for index, block in enumerate(blocks):
                tx.put(self._key(name, index), {"data": block})

        self.table.transact(replace)

    def read(self, name: str) -> bytes:
        blocks = self.table.transact(lambda tx: self._blocks(tx, name, "data"))
        if not blocks:
            raise FileNotFoundError(name)
        return b"".join(zlib.decompress(block["data"]) for block in blocks)

    def rename(self, old: str, new: str) -> None:
        """Replaces any file called `new`. The blocks' bytes stay on the server."""

        def move(tx: sheafdb.Transaction) -> None:
            moved = self._blocks(tx, old, "__name")
            if not moved:
                raise FileNotFoundError(old)
            if old == new:
                return
            for replaced in self._blocks(tx, new, "__name")[len(moved) :]:
                tx.delete(replaced["__name"])
            for index, block in enumerate(moved):
                tx.move(block["__name"], self._key(new, index))

        self.table.transact(move)

    def names(self) -> list[str]:
        first_blocks = self.table.scan(
            self.owner, where="ends(__name, ':000000')", attributes=["__sorting_key"]
        )
        quoted = (block["__sorting_key"].partition(":")[0] for block in first_blocks)
        return [urllib.parse.unquote(name) for name in quoted]

    def _key(self, name: str, index: int) -> str:
        return f"{self.owner}.{_quote(name)}:{index:06}"

    def _blocks(self, tx: sheafdb.Transaction, name: str, attribute: str) -> list[sheafdb.Item]:
        # ";" follows ":", so this range is every key that starts with the name and a colon.
        start, end = f"{_quote(name)}:", f"{_quote(name)};"
        return tx.scan(self.owner, start=start, end=end, attributes=[attribute])


def _quote(name: str) -> str:
    """Keeps "/" out of keys, and ":" for the block number."""
    return urllib.parse.quote(name, safe="")


def main() -> None:
    with sheafdb.Client(*sys.argv[1:2]) as client:
        table = client.table("bigdata", f"files-{uuid.uuid4().hex}")
        files = FileStore(table, "ann")
        draft = random.randbytes(200_000)
        files.write("report.pdf", random.randbytes(500_000))
        files.write("drafts/report.pdf", draft)
        print("before:", files.names())

        files.rename("drafts/report.pdf", "report.pdf")
        print("after:", files.names())
        print("report.pdf is the draft:", files.read("report.pdf") == draft)
        table.drop()


if __name__ == "__main__":
    main()
