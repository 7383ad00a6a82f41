"""A table's changes and a stream's records, as they happen."""

import streams
from console_harness import lose_reply
from playwright.sync_api import expect
from wire import delete, put


def changes_in(console):
    return console.page.get_by_role("list", name="Changes").get_by_role("listitem")


def test_changes_arrive_with_old_and_new_values_side_by_side(console, api, table):
    put(api, table + "tea", left=3, price=2, note="x")
    console.open(table, view="changes")
    console.press("Turn on the feed")
    expect(console.page.get_by_role("status")).to_have_text("Live")
    put(api, table + "tea", left=2, price=2, tag="3")
    expect(changes_in(console)).to_contain_text(["update"])
    sides = console.field("Change of tea")
    assert sides.get_by_role("rowheader").all_text_contents() == ["left", "note", "tag"]
    console.press("1 unchanged")
    expect(sides.get_by_role("rowheader", name="price")).to_be_visible()
    rows = [["left", "3", "2"], ["note", "x", ""], ["price", "2", "2"], ["tag", "", "3"]]
    assert console.rows("Change of tea") == rows

    console.press("Pause")
    delete(api, table + "tea")
    put(api, table + "jam", left=1)
    expect(console.page.get_by_role("status")).to_have_text("Paused")
    assert changes_in(console).count() == 1
    with console.intercepting("GetChanges", lose_reply):
        console.press("Resume")
        expect(console.page.get_by_role("status")).to_have_text("Not live")
    expect(changes_in(console)).to_contain_text(["insertjam", "deletetea", "updatetea"])
    assert changes_in(console).count() == 3

    api.ok("SetTable", table, Changes="off")
    expect(console.page.get_by_role("status")).to_have_text("Stopped")
    console.press("Start again")
    expect(console.button("Turn on the feed")).to_be_visible()


def test_records_arrive_from_every_shard_and_a_flood_shows_its_newest(console, api, table):
    streams.create(api, table, shards=3)
    console.open(table)
    expect(console.page.get_by_text("No records yet")).to_be_visible()
    streams.append(api, table, b"<b>one</b>", ShardId=0, PartitionKey="ann")
    streams.append(api, table, b"\xff\x00", ShardId=2)
    rows = console.field("Records").locator("tbody tr")
    expect(rows).to_have_count(2)
    assert [row[1:] for row in console.rows("Records")] == [
        ["2", "1", "", "/wA=2 B, in base64"],
        ["0", "1", "ann", "<b>one</b>"],
    ]
    console.field("Shard").select_option("2")
    expect(rows).to_have_count(1)
    streams.append(api, table, *[b"%d" % n for n in range(500)], ShardId=2)
    expect(console.page.get_by_text("200 recent of 501 records")).to_be_visible()
    assert [row[4] for row in console.rows("Records")] == [str(n) for n in range(499, 299, -1)]
