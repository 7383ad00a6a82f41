"""The Layout tab and the Activity page."""

import re

from console_harness import KEY
from playwright.sync_api import expect
from wire import get, put_many


def test_a_bad_key_shows_at_a_glance(console, api, table):
    put_many(api, table, {f"{'norway' if n % 4 else n}.{n}": {"n": n} for n in range(1200)})
    api.ok("SplitRegion", table, At="norway")
    console.open(table, view="layout")
    expect(console.page.locator(".note")).to_contain_text(re.compile("“norway” holds 7\\d.*%"))
    expect(console.figure("Items")).to_have_text("1,200")
    expect(console.figure("Row groups")).to_have_text("301")
    assert console.rows("Largest row groups")[0][:2] == ["norway", "900"]
    assert len(console.rows("Regions")) == 2
    hot = api.ok("MeasureTable", table)["LargestGroups"][0]["Slice"]
    expect(console.page.locator(".plot .hot")).to_have_attribute("title", re.compile(f"e {hot}:"))


def test_a_key_with_few_values_is_not_called_well_spread(console, api, table):
    put_many(api, table, {f"d{n % 24}.{n}": {"n": n} for n in range(1200)})
    empty = sum(not counts["Items"] for counts in api.ok("MeasureTable", table)["Slices"])
    console.open(table, view="layout")
    expect(console.page.locator(".note.warn")).to_contain_text(f"{empty} of the 64 slices are")


def test_a_long_measurement_pauses_and_then_adds_up_its_partitions(new_console, server, api, table):
    for day in [1, 2]:
        put_many(api, f"{table}day={day}/", {f"k{n}": {"n": n} for n in range(600)})
    console = new_console(server)
    console.open(table, view="layout")
    # Each look at the clock finds it four seconds later.
    console.page.evaluate("() => { let now = 0; Date.now = () => (now += 4000) }")
    console.sign_in(KEY)
    expect(console.figure("Items")).to_have_text("600")
    console.press("Keep measuring")
    expect(console.page.locator(".note")).to_contain_text("Well spread.")
    expect(console.figure("Items")).to_have_text("1,200")
    assert console.names("Regions") == ["day=1", "day=2"]


def test_activity_follows_the_servers_requests(console, api, table):
    console.open("/", view="activity")
    for _ in range(50):
        get(api, table + "missing")
    api.call("GetClusterMD", "/bigdata/")
    expect(console.page.get_by_role("rowheader", name="GetClusterMD")).to_be_visible()
    rows = {name: cells for name, *cells in console.rows("Functions")}
    rate, errors, median, p99, total = rows["GetItem"]
    assert float(rate) > 0 and errors == "0" and int(total) >= 50
    assert all(re.fullmatch(r"[\d.,]+ [µm]?s", time) for time in [median, p99])
    assert "Metrics" not in rows


def test_rates_and_quantiles_come_from_the_difference_of_two_readings(console):
    console.open("/")
    assert console.page.evaluate("""async () => {
        const { between } = await import("/_/server/metrics.js");
        const reading = (seconds, errors, [fast, slow]) => {
          const buckets = new Map([[1, fast], [3, slow], [Infinity, slow]]);
          return { seconds, tallies: new Map([["f", { requests: slow, errors, buckets }]]) };
        };
        return between(reading(10, 1, [7, 7]), reading(12, 5, [87, 107]));
    }""") == {"rate": 50, "errorRate": 2, "median": 0.625, "p99": 2.9}
