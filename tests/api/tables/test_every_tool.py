"""The same awkward rows, through each writer, and back through each reader and each plan."""

import awkward_rows
import pytest
from awkward_rows import SAMPLES, comparable
from row_readers import assert_read_alike
from row_writers import WRITERS, Refused, Site, can_write

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # From the Frames client.

KINDS = ["declared", "named"]


def cases(holds_rows):
    return [
        pytest.param(kind, sample, writer, id=f"{kind}-{sample.name}-{writer.__name__}")
        for kind in KINDS
        for sample in SAMPLES
        for writer in WRITERS
        if can_write(writer, sample, kind)
        and (kind == "declared" or sample.fits_names) == holds_rows
    ]


@pytest.fixture
def site(table_name, kind, sample, typed_api, sheaf, db, frames, sdk):
    site = Site(table_name, kind, sample, typed_api, sheaf, db, frames, sdk)
    awkward_rows.create(typed_api, site.table, sample, kind)
    return site


def assert_plans_agree(site):
    """Asks for each row's key in three ways, which are true of the same rows."""
    sample = site.sample
    equal = [f"`{name}` == :k{n}" for n, name in enumerate(sample.keys)]
    between = [f"`{name}` >= :k{n} AND `{name}` <= :k{n}" for n, name in enumerate(sample.keys)]
    filters = {" AND ".join(equal): "lookup", f"NOT NOT ({' AND '.join(equal)})": "full-scan"}
    if sample.sorting_key:
        filters[f"{equal[0]} AND {between[1]}"] = "range-scan"
    for row in sample.rows:
        values = {f"k{n}": value for n, value in enumerate(sample.typed_key(row))}
        expected = [each for each in sample.rows if sample.typed_key(each) == sample.typed_key(row)]
        for text, access in filters.items():
            reply = site.api.call(
                "Query", site.table, FilterExpression=text, ExpressionValues=values
            )
            found = map(sample.plain, reply.json["Items"])
            assert comparable(found) == comparable(expected), (text, values)
            # Only the strings and whole numbers in V3IO's names can be sought.
            if site.kind == "declared" or {sample.types[n] for n in sample.keys} <= {
                "string",
                "long",
            }:
                assert reply.headers["X-Sheaf-Access"] == access, (text, values)


@pytest.mark.parametrize(("kind", "sample", "writer"), cases(holds_rows=True))
def test_what_any_tool_writes_every_tool_and_plan_reads(site, writer):
    writer(site)
    assert_read_alike(site)
    assert_plans_agree(site)


@pytest.mark.parametrize(
    ("kind", "sample"),
    [
        pytest.param(kind, sample, id=f"{kind}-{sample.name}")
        for kind in KINDS
        for sample in SAMPLES
        if kind == "declared" or sample.fits_names
    ],
)
def test_every_writer_gives_a_row_the_same_item(site, kind, sample):
    for writer in WRITERS:
        if can_write(writer, sample, kind):
            writer(site)
            stored = awkward_rows.stored_rows(site.api, site.table, sample)
            assert comparable(stored) == comparable(sample.rows), writer.__name__


@pytest.mark.parametrize(("kind", "sample", "writer"), cases(holds_rows=False))
def test_a_named_table_refuses_rows_that_its_names_cannot_tell_apart(site, sample, writer):
    with pytest.raises(Refused, match="declared"):
        writer(site)
    stored = comparable(awkward_rows.stored_rows(site.api, site.table, sample))
    assert all(row in comparable(sample.rows) for row in stored)
