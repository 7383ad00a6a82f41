"""What the tests of Sheaf's own functions share: operations, errors, and views of the store."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from harness import Api
from wire import directories_in, error_of, names_of, plain, typed, xml_of

# As `refusal` gives them; wire.py has the other errors.
INVALID = (400, -22, "Invalid argument")
STALE = (412, -116, "Stale file handle")


def put(key, item=None, **members):
    return {"Put": {"Key": key, "Item": typed(**item or {}), **members}}


def update(key, expression, **members):
    return {"Update": {"Key": key, "UpdateExpression": expression, **members}}


def delete(key, **members):
    return {"Delete": {"Key": key, **members}}


def check(key, condition, **members):
    return {"Check": {"Key": key, "ConditionExpression": condition, **members}}


def move(key, to, **members):
    return {"Move": {"Key": key, "To": to, **members}}


def get(key, **members):
    return {"Get": {"Key": key, **members}}


def scan(group, **members):
    return {"Scan": {"ShardingKey": group, **members}}


def attempt(api, table, *operations, **members):
    """A transaction's reply."""
    return api.call("Transact", table, Operations=operations, **members)


def transact(api, table, *operations, **members):
    """The results of a transaction that must succeed."""
    return api.ok("Transact", table, Operations=operations, **members)["Results"]


def refusal(reply):
    """An error reply without its detail."""
    assert reply.status >= 400, reply.body[:500]
    status, code, message = error_of(reply)
    return status, code, message.partition(":")[0]


def fill(api, table, items, **members):
    """Stores {name: attributes}, in one request."""
    operations = [put(name, item, **members) for name, item in items.items()]
    assert api.ok("BatchWriteItem", table, Operations=operations)["Results"] == [{}] * len(items)


def contents(api, table, attributes="*", **members):
    """{name: attributes} for a scan, which must return no item twice."""
    items = [plain(i) for i in api.scan(table, AttributesToGet=f"__name,{attributes}", **members)]
    by_name = {item.pop("__name"): item for item in items}
    assert len(by_name) == len(items)
    return by_name


def exists(api, directory):
    status = api.request("HEAD", directory).status
    assert status in (200, 404)
    return status == 200


def subdirectories(api, directory):
    _, container, prefix = directory.split("/", 2)
    page = xml_of(api.request("GET", f"/{container}?prefix={prefix}&prefix-only=1"))
    return [path.split("/")[-2] for path in directories_in(page)]


def tree(api, directory, attributes="*"):
    """{relative path: attributes} for every item at or below a directory, which may be missing."""
    if not exists(api, directory):
        return {}
    found = contents(api, directory, attributes)
    for name in subdirectories(api, directory):
        below = tree(api, f"{directory}{name}/", attributes)
        found.update({f"{name}/{path}": item for path, item in below.items()})
    return found


def regions(api, table):
    """The table's regions, which must cover it with no gap and no overlap."""
    found = api.ok("DescribeTable", table)["Regions"]
    assert found[0]["Start"] == "" and found[-1]["End"] == "", found
    assert all(a["End"] == b["Start"] != "" for a, b in itertools.pairwise(found)), found
    assert len({region["Start"] for region in found}) == len(found), found
    return found


def names_by_region(api, table, described):
    bounds = ({"RegionStart": r["Start"], "RegionEnd": r["End"]} for r in described)
    return [names_of(api.scan(table, AttributesToGet="__name", **each)) for each in bounds]


def eventually(probe):
    """Waits for background work. The deadline only keeps a broken server from hanging the run."""
    deadline = time.monotonic() + 120
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def concurrently(api, *jobs):
    """Runs each job(api) on a thread and a connection of its own, and returns their results."""

    def run(job):
        with closing(Api(api.url, api.access_key)) as own:
            return job(own)

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def meanwhile(api, main, *steps):
    """Runs main(api) while each step(api, n) repeats for n = 0, 1, ... Returns their results."""
    finished = False

    def lead(own):
        nonlocal finished
        try:
            return main(own)
        finally:
            finished = True

    def repeat(step):
        def job(own):
            results = [step(own, 0)]
            while not finished:
                results.append(step(own, len(results)))
            return results

        return job

    return concurrently(api, lead, *map(repeat, steps))
