"""Copies tables and lists dropped ones, through the web API."""

import time


def inside(table):
    """The path from its container, as To takes it."""
    return table.strip("/").partition("/")[2]


def try_copy(api, table, to, **members):
    """The last reply of a copy: the one that says how it ended."""
    members |= {"To": inside(to), "ToContainer": to.split("/")[1]}
    while (reply := api.call("CopyTable", table, **members)).status == 200:
        if reply.json["State"] != "running":
            break
        members["Id"] = reply.json["Id"]
    return reply


def copy(api, table, to, **members):
    """Returns how many items a copy has that must succeed."""
    reply = try_copy(api, table, to, **members)
    assert (reply.status, reply.json.get("State")) == (200, "done"), reply.body
    return reply.json["Rows"]


def dropped(api, directory):
    """Each as (path, cause)."""
    return [(it["Path"], it["Cause"]) for it in api.ok("ListDropped", directory)["Tables"]]


def moment():
    """A time after every write that was acknowledged, and before any later one."""
    time.sleep(0.002)
    now = time.time()
    time.sleep(0.002)
    return now
