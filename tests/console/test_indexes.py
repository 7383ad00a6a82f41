"""A table's indexes, and the plan of a filter that reads one."""

from indexes import create_index
from playwright.sync_api import expect
from wire import put_many


def test_indexes_show_their_states_and_a_plan_names_its_own(console, api, table):
    put_many(api, table, {f"o{n}": {"status": n % 10, "<b>": n} for n in range(30)})
    create_index(api, table, "by_status", ["status"], ["<b>"])
    create_index(api, table, "local", [], ["status"])
    cause = api.ok("CreateIndex", table, Name="once", Key=["status"], Unique=True)["Cause"]
    console.open(table)
    assert console.field("Indexes").locator("li").all_text_contents() == [
        "index by_status on status, sorted by <b> ready",
        "local index local sorted by status ready",
        f"unique index once on status failed {cause}",
    ]
    console.run("status == 3")
    expect(console.field("Plan")).to_contain_text("index by_status")
    expect(console.field("Plan")).to_contain_text("3 rows read")
    assert console.names() == ["o13", "o23", "o3"]
