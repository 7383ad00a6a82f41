"""A table's indexes, the orders that they give, and the plan of a filter that reads one."""

from indexes import create_index
from playwright.sync_api import expect
from wire import put_many


def test_indexes_show_their_states_and_a_plan_names_its_own(console, api, table):
    put_many(api, table, {f"o{n}": {"status": n % 10, "<b>": n} for n in range(30)})
    create_index(api, table, "by_status", ["status"], ["<b>"])
    create_index(api, table, "local", [], ["status"], Include="*")
    console.open(table, view="indexes")
    console.follow("New index")
    console.field("key column 1").fill("status")
    console.field("Name").fill("once")
    console.drawer.get_by_role("checkbox", name="Unique").check()
    console.save("Create")
    expect(console.alert).to_contain_text("The index once could not be built")
    expect(console.field("Indexes")).to_contain_text("failed")
    assert [row[:5] for row in console.rows("Indexes")[:2]] == [
        ["by_status", "status", "<b>", "", "ready"],
        ["local", "the table's", "status", "everything", "ready"],
    ]
    console.press("Drop once")
    expect(console.button("Drop once")).to_have_count(0)
    assert len(api.ok("DescribeTable", table)["Indexes"]) == 2

    console.follow("Items")
    console.run("status == 3")
    expect(console.field("Plan")).to_contain_text("index by_status")
    expect(console.field("Plan")).to_contain_text("3 rows read")
    assert console.names() == ["o13", "o23", "o3"]


def test_a_build_shows_its_progress_and_its_end_on_any_page(console, api, table):
    put_many(api, table, {"a": {"n": 1}})
    progress = {"State": "building", "PercentDone": 40, "RowsDone": 4000}

    def slow_down(route):
        """A build that lasted long enough would take a table too large for a quick test."""
        reply = route.fetch().json()
        for index in reply.get("Indexes", [reply]):
            index.update(progress)
        route.fulfill(json=reply)

    console.open(table, view="indexes", form="new-index")
    console.field("key column 1").fill("n")
    with console.intercepting("CreateIndex", slow_down):
        with console.intercepting("DescribeTable", slow_down):
            console.save("Create")
            expect(console.field("Build of by_n")).to_have_attribute("value", "40")
            progress["PercentDone"] = 70
            expect(console.field("Indexes")).to_contain_text("70%, 4,000 rows")
            console.open("/")
            expect(console.notices).to_contain_text("Building the index by_n: 70%")
    expect(console.notices).to_have_text("The index by_n is ready")


def test_a_heading_sorts_by_an_index_or_leads_to_the_one_that_it_needs(console, api, table):
    items = {f"o{n}": {"status": "open", "total": n * 7 % 150} for n in range(150)}
    put_many(api, table, items | {"blank": {"status": "open"}, "other": {"status": "paid"}})
    console.open(table, filter="status == 'open'")
    console.press("total")
    expect(console.alert).to_contain_text("Not sorted by total. No key or index")
    assert console.page.locator("[aria-sort]").count() == 0
    console.follow("Create an index")
    console.save("Create")
    expect(console.field("Plan")).to_contain_text("index by_status_total")
    assert [row[2] for row in console.rows()] == [str(n) for n in range(100)]

    console.press("total")
    expect(console.page.locator("[aria-sort=descending]")).to_contain_text("total")
    expect(console.button("total")).to_be_focused()
    console.press("Next")
    assert [row[2] for row in console.rows()] == [*map(str, range(49, -1, -1)), ""]


def test_rows_that_fit_one_page_sort_by_any_column(console, api, table):
    values = [{"N": "-1.5"}, {"N": "9"}, {"DEC": "9.000000000000000000001"}, {"N": "10"}]
    for name, value in zip("dcba", values, strict=True):
        api.ok("PutItem", table + name, Item={"m": {"N": "0"}, "n": value})
    api.ok("PutItem", table + "0", Item={"m": {"N": "0"}})
    console.open(table)
    console.button("m").press("ArrowRight")
    for names in ["dcba0", "abcd0", "0abcd"]:
        console.page.keyboard.press("Enter")
        console.settle()
        assert console.names() == list(names)
