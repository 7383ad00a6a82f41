"""Creating indexes, and asking what a query by one returns."""

from row_groups import eventually
from wire import names_of


def index_named(api, table, name):
    return next(it for it in api.ok("DescribeTable", table)["Indexes"] if it["Name"] == name)


def settled(api, table, name):
    """The index's description once its build has ended."""

    def probe():
        index = index_named(api, table, name)
        return index if index["State"] != "building" else None

    return eventually(probe)


def create_index(api, table, name, key=(), sorting_key=(), **members):
    """Waits until it is ready."""
    api.ok("CreateIndex", table, Name=name, Key=key, SortingKey=sorting_key, **members)
    index = settled(api, table, name)
    assert index["State"] == "ready", index
    return index


def plan_of(api, table, condition, **members):
    """The name of the index that a query reads, or else its kind of access."""
    reply = api.call("Query", table, FilterExpression=condition, Limit=1, **members)
    assert reply.status == 200, reply.body
    access = reply.headers["X-Sheaf-Access"]
    return reply.headers["X-Sheaf-Index"] if access == "index" else access


def found(api, table, condition, **members):
    """The names in order, which are those that a scan without indexes finds."""
    names = names_of(api.scan(table, "Query", FilterExpression=condition, **members))
    values = {name: members[name] for name in members.keys() & {"ExpressionValues"}}
    scanned = api.scan(table, "Query", FilterExpression=condition, UseIndexes=False, **values)
    assert sorted(names) == sorted(names_of(scanned))
    return names if "OrderBy" in members else sorted(names)
