"""From an empty store to its tables, partitions and files."""

import os
import subprocess

from harness import BUILD, Api
from playwright.sync_api import expect
from wire import get, put, put_many, write


def test_an_empty_store_offers_the_sample_by_button_and_by_command(
    new_console, start_server, tmp_path
):
    server, table = start_server(), "/bigdata/accounts/"
    console, api = new_console(server), Api(server.url)
    console.open("/")
    commands = console.page.locator("pre").text_content()
    console.press("Load the sample")
    expect(console.notices).to_have_text("Loaded the sample")
    console.settle()
    assert console.rows()[0] == "ann.checking ann checking 1200 0.1 Oslo 2019-03-14 true".split()
    loaded = api.scan(table), api.ok("GetSchema", table)

    api.ok("DropTable", table)
    environment = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=environment, check=True)
    assert (api.scan(table), api.ok("GetSchema", table)) == loaded
    console.open("/")
    console.follow("accounts")
    assert len(console.rows()) == 30


def test_pages_show_each_item_once_and_back_returns(console, api, table):
    names = [f"k{n}" for n in range(230)]
    put_many(api, table, dict.fromkeys(names, {"n": 1}))
    for view, label in [("items", "Items"), ("files", "Entries")]:
        console.open(table, view=view)
        pages = [console.names(label)]
        for _ in range(2):
            console.press("Next")
            pages.append(console.names(label))
        assert sorted(sum(pages, [])) == sorted(names)
        expect(console.button("Next")).to_be_disabled()
        expect(console.field("Pages")).to_contain_text("Page 3")
        console.press("Previous")
        expect(console.field("Pages")).to_contain_text("Page 2")
        assert console.names(label) == pages[1]
        expect(console.button("Previous")).to_be_focused()
        console.page.go_back()
        console.settle()
        assert console.names(label) == pages[2]


def test_an_item_opens_in_its_own_partition_whatever_its_attributes_say(console, api, table):
    put(api, table + "y=1/m=1/a", m=2, n="first")
    put(api, table + "y=1/m=2/a", m=2, n="second")
    console.open(table, filter="n == 'first'")
    console.follow("a")
    expect(console.drawer.get_by_role("heading", level=2)).to_have_text("y=1/m=1/a")
    console.field("Value of n").fill("edited")
    console.save()
    assert [get(api, f"{table}y=1/m={m}/a")["n"] for m in [1, 2]] == ["edited", "second"]

    console.open(table, view="files")
    assert console.rows("Entries")[0][:2] == ["y=1", "partition"]
    console.follow("y=1")
    assert console.names() == ["a", "a"]


def test_a_file_shows_its_text_and_downloads_whole(console, api, table):
    body = "é".encode() * 40_000
    write(api, table + "a b#?%.txt", b"x" + body)
    write(api, table + "binary", b"\xff\x00")
    console.open(table)
    console.follow("a b#?%.txt")
    expect(console.field("Body")).to_contain_text("The first 64 KiB are shown")
    assert console.field("Body").locator("pre").text_content() == "x" + "é" * 32_767
    assert console.download("Download").read_bytes() == b"x" + body
    console.page.go_back()
    console.follow("binary")
    expect(console.field("Body")).to_contain_text("It is not text.")


def test_what_is_missing_says_so(console, api, table):
    console.open(table)
    expect(console.alert).to_contain_text(f"No such file or directory: {table.strip('/')}.")
    put(api, table + "a", n=1)
    console.press("Try again")
    console.open(table, item="gone")
    expect(console.drawer.get_by_role("alert")).to_contain_text(f"directory: {table[1:]}gone.")


def test_the_keyboard_alone_filters_opens_and_edits(console, api, table):
    put_many(api, table, {"a": {"n": 1}, "b": {"n": 2}, "c": {"n": 3}})
    console.open(table)
    keyboard = console.page.keyboard
    keyboard.type("/n>1\n")
    console.settle()
    for key in ["Tab", "Tab", "Tab", "Tab", "ArrowDown", "Enter"]:
        keyboard.press(key)
    expect(console.field("Value of n")).to_have_value("3")
    expect(console.button("Close")).to_be_focused()
    for key in ["Tab", "Tab", "Control+a", "7", "Control+Enter"]:
        keyboard.press(key)
    expect(console.notices).to_have_text("Saved c")
    console.settle()
    assert console.rows() == [["b", "2"], ["c", "7"]]
    expect(console.link("c")).to_be_focused()
    expect(console.link("c")).to_have_css("outline-style", "solid")
    keyboard.press("ArrowUp")
    keyboard.press("Tab")  # The rows are one stop.
    expect(console.button("Download CSV")).to_be_focused()


def test_the_filter_goes_along_from_tab_to_tab(console, api, table):
    put_many(api, table, {"a": {"n": 1}, "b": {"n": 2}})
    console.open(table, filter="n > 1")
    for tab in ["Files", "Layout", "Summary", "Items"]:
        console.follow(tab)
    expect(console.field("Filter")).to_have_value("n > 1")
    assert console.names() == ["b"]


def test_long_names_are_shown_whole(console, api, table):
    names = [f"transaction_amount_by_merchant_category_and_region_sum_{n}h" for n in [1, 24]]
    put(api, table + "a", **dict.fromkeys(names, "long " * 40))
    console.open(table)
    is_whole = "(all) => all.map((it) => [it.textContent, it.scrollWidth <= it.clientWidth])"
    whole = [[name, True] for name in names]
    assert console.page.locator(".sorter").evaluate_all(is_whole) == whole
    console.page.locator("td").first.hover()
    expect(console.page.locator("td").first).to_have_attribute("title", "long " * 40)
    console.follow("a")
    expect(console.field(f"Value of {names[0]}")).to_be_visible()
    assert console.drawer.locator(".name").evaluate_all(is_whole) == whole
    assert console.fits()
