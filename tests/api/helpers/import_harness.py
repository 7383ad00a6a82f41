"""A table of the test's own, filled by `sheaf import` and read by `sheaf query`."""

import json
import re
import shlex

# A flag that a refusal offers, with its value as a shell would read it.
OFFERED = re.compile(r"--[a-z0-9-]+(?: (?:(?:'[^']*'|\\')+|(?!(?:if|or|for|to) )[^ ,;'\n]+))?")


def offers(message, *flags):
    """Whether the message names each flag with that value, given as in "--type zip=string"."""
    offered = [shlex.split(text.rstrip(".")) for text in OFFERED.findall(message)]
    return all(flag.split(" ", 1) in offered for flag in flags)


def column_of(*cells):
    """CSV with these cells in the column v."""
    return "id,v\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells))


def json_column_of(*literals):
    return "".join(f'{{"id": {i}, "v": {text}}}\n' for i, text in enumerate(literals))


class ImportedTable:
    def __init__(self, sheaf, api, path, folder):
        self.sheaf = sheaf
        self.api = api
        self.path = path.strip("/")
        self.folder = folder

    def sibling(self, suffix):
        return ImportedTable(self.sheaf, self.api, self.path + suffix, self.folder)

    def save(self, content, name="rows.csv"):
        file = self.folder / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def load(self, content, *flags, name="rows.csv"):
        """Imports a file that must be accepted. Returns the output and then the remarks."""
        file = self.save(content, name)
        status, output, remarks = self.sheaf.run("import", file, self.path, *flags)
        assert status == 0, remarks
        return output.decode() + remarks

    def refuses(self, content, *flags, name="rows.csv"):
        """Imports a file that must be refused without a trace. Returns the messages."""
        before = self.state()
        file = self.save(content, name)
        status, output, messages = self.sheaf.run("import", file, self.path, *flags)
        assert (status, output) == (1, b""), messages
        assert self.state() == before
        return messages

    def follows(self, content, advice, *flags, name="rows.csv"):
        """Imports a file that must be refused at first, with the flags that the refusal offers."""
        message = self.refuses(content, *flags, name=name)
        assert offers(message, *advice), message
        words = [word for flag in advice for word in flag.split(" ", 1)]
        self.load(content, *flags, *words, name=name)
        return message

    def state(self):
        """Schema and typed items as the web API gives them, or None if there is no table."""
        reply = self.api.call("GetSchema", f"/{self.path}/")
        if reply.status == 404:
            return None
        items = self.api.scan(f"/{self.path}/", "Query")
        return reply.json, sorted(json.dumps(item, sort_keys=True) for item in items)

    def types(self):
        fields = self.api.ok("GetSchema", f"/{self.path}/")["Schema"]["fields"]
        return {field["name"]: field["type"] for field in fields}

    def describe(self):
        return self.api.ok("DescribeTable", f"/{self.path}/")

    def items(self):
        """The typed attributes of each row."""
        items = self.api.scan(f"/{self.path}/", "Query")
        return [{name: item[name] for name in item if name != "__name"} for item in items]

    def stored(self, name):
        """A column's typed values, in order of the column id, which holds whole numbers."""
        items = sorted(self.items(), key=lambda item: int(item["id"]["N"]))
        return [item.get(name) for item in items]

    def export(self, form, *flags):
        """Returns the output, and the columns that it is said not to carry."""
        status, output, remarks = self.sheaf.run("query", self.path, "--format", form, *flags)
        assert status == 0 and (not remarks or "--format typed" in remarks), remarks
        return output, set(re.findall(r"'(.*?)'", remarks))

    def query(self, *flags):
        return self.sheaf("query", self.path, *flags).decode()

    def rows(self, *flags):
        """In order of their first column."""

        def first(row):
            value = next(iter(row.values()))
            return str(value) if isinstance(value, dict) else value

        return sorted(self.sheaf.rows("query", self.path, *flags), key=first)

    def column(self, name):
        return [row.get(name) for row in self.rows()]
