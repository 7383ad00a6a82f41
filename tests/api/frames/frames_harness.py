"""A table as the published Frames client sees it, and DataFrames to put in it."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

# The client puts None into typed columns, which pandas has deprecated.
QUIET_CLIENT = pytest.mark.filterwarnings("ignore::FutureWarning")


class Table:
    def __init__(self, client, name):
        self.client = client
        self.name = name

    def write(self, frames, **options):
        return self.client.write("nosql", self.name, frames, **options)

    def read(self, **options):
        return self.client.read("nosql", self.name, **options)

    def delete(self, **options):
        self.client.delete("nosql", self.name, **options)

    def execute(self, command, **args):
        self.client.execute("nosql", self.name, command, args)

    def rows(self, **options):
        """Each row's cells that are not null, by index."""
        return {key: row.dropna().to_dict() for key, row in self.read(**options).iterrows()}

    def keys(self, **options):
        return sorted(self.read(**options).index)


def keyed(**rows):
    """keyed(ann={"age": 3}) has the index k."""
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("k")


def trips():
    rows = [(car, f"0{day}", day % 2, 10.0 * day) for car in "abc" for day in range(1, 5)]
    return pd.DataFrame(rows, columns=["car", "day", "odd", "km"]).set_index(["car", "day"])


def assert_same(got, expected):
    assert_frame_equal(got.sort_index(), expected.sort_index().sort_index(axis=1), check_exact=True)


def names(api, path):
    return sorted(item["__name"]["S"] for item in api.scan(path))


def schema(api, table):
    return api.request("GET", table + ".%23schema").json
