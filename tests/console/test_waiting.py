"""Slow, failing and lost replies: each shows its wait and its end, and no edit is lost."""

import pytest
from console_harness import KEY, lose_reply, lose_request, refuse
from playwright.sync_api import expect
from wire import get, put, put_many, write


@pytest.fixture
def editing(console, api, table):
    """The console, with an unsaved edit of the item a."""
    put_many(api, table, {"a": {"n": 1}, "b": {"n": 1}})
    console.open(table)
    console.follow("a")
    console.field("Value of n").fill("2")
    return console


def test_every_way_out_asks_before_it_discards_an_edit(editing):
    page = editing.page
    link = page.url
    editing.confirms = False
    for leave in [
        lambda: page.evaluate("history.back()"),
        lambda: page.evaluate("setTimeout(() => location.reload())"),
        lambda: page.keyboard.press("Escape"),
        lambda: page.mouse.click(100, 300),
        lambda: page.get_by_role("link", name="Activity").click(),
    ]:
        with page.expect_event("dialog"):
            leave()
        expect(page).to_have_url(link)
        expect(editing.field("Value of n")).to_have_value("2")
    assert set(editing.questions) == {"Discard your changes to a?", "beforeunload"}
    editing.confirms = True
    editing.press("Close")
    editing.follow("a")
    expect(editing.field("Value of n")).to_have_value("1")


def test_a_slow_save_shows_and_leaves_the_next_editor_alone(editing, api, table):
    with editing.holding("Transact") as release:
        editing.press("Save")
        expect(editing.notices).to_have_text("Saving a…")
        expect(editing.page.get_by_text("Waiting for the server")).to_be_visible()
        editing.page.keyboard.press("Escape")
        editing.follow("b")
        editing.field("Value of n").fill("7")
        release()
        expect(editing.notices).to_have_text("Saved a")
    assert editing.questions == []
    expect(editing.page.locator("tbody td")).to_have_text(["2", "1"])
    expect(editing.field("Value of n")).to_have_value("7")
    expect(editing.field("Value of n")).to_be_focused()
    expect(editing.page.get_by_text("Waiting for the server")).to_be_hidden()


def test_a_save_that_fails_after_back_is_shown_and_keeps_its_edit(editing, api, table):
    with editing.holding("Transact") as release:
        editing.press("Save")
        editing.open("/")
        release(refuse)
        expect(editing.alert).to_contain_text("Could not save a. Too busy.")
    editing.press("Open it")
    expect(editing.field("Value of n")).to_have_value("2")
    editing.save()
    assert get(api, table + "a") == {"n": 2}


@pytest.mark.parametrize("fate", [lose_request, lose_reply])
def test_a_lost_save_is_sent_again_and_blames_nobody(console, api, table, fate):
    put(api, table + "a", n=1)
    console.open(table, item="a")
    console.field("Value of n").fill(str(len(fate.__name__)))
    with console.holding("Transact") as release:
        console.press("Save")
        release(fate)
        release()
        expect(console.notices).to_have_text("Saved a")
    assert get(api, table + "a") == {"n": len(fate.__name__)}


def test_a_save_without_an_outcome_says_so_and_can_be_repeated(editing, api, table):
    with editing.intercepting("Transact", lose_reply):
        editing.press("Save")
        expect(editing.alert).to_contain_text("may or may not have taken effect")
    put(api, table + "a", n=3)
    editing.save()
    expect(editing.notices).to_have_text("Saved a")
    assert get(api, table + "a") == {"n": 3}


def test_a_revoked_key_leads_to_signing_in_and_back_to_the_edit(new_console, server, api, table):
    put(api, table + "a", n=1)
    key = api.ok("CreateKey", "/", Name="leaver", Role="read-write")["Key"]
    console = new_console(server)
    console.open(table, item="a")
    console.sign_in(key)
    console.field("Value of n").fill("2")
    api.ok("RevokeKey", "/", Name="leaver")
    console.press("Save")
    expect(console.page.get_by_role("main")).to_contain_text("has been revoked")
    console.sign_in(KEY)
    console.save()
    assert get(api, table + "a") == {"n": 2}


def test_a_slow_view_keeps_what_is_typed_meanwhile_and_a_failed_one_says_why(console, api, table):
    put(api, table + "a", n=1)
    console.open(table)
    with console.holding("Query") as release:
        console.page.keyboard.type("/n > 0\n")
        expect(console.page.get_by_text("Waiting for the server")).to_be_visible()
        console.page.keyboard.type(" AND n < 9")
        release()
        console.settle()
        expect(console.field("Filter")).to_have_value("n > 0 AND n < 9")
        console.page.keyboard.press("Enter")
        release(lose_request)
        expect(console.alert).to_contain_text("The server does not answer")
    console.press("Try again")
    assert console.names() == ["a"]


def test_a_failed_download_is_shown_above_the_drawer(console, api, table):
    write(api, table + "file", b"text")
    console.open(table, item="file")
    expect(console.field("Body")).to_contain_text("text")
    with console.holding("/file") as release:
        console.press("Download")
        expect(console.notices).to_contain_text("Downloading file…")
        release(refuse)
    expect(console.alert).to_contain_text("Could not download file. Too busy.")
    # A click fails on what is covered.
    console.button("Dismiss").click()
    expect(console.drawer).to_be_visible()


def test_a_button_whose_reply_is_lost_says_so_on_any_page(console, api, table):
    put(api, table + "a", n=1)
    console.open(table)
    with console.holding("DropTable") as release:
        console.press("Drop table")
        console.open("/", view="keys")
        expect(console.notices).to_contain_text("Dropping bigdata/")
        release(lose_reply)
    expect(console.alert).to_contain_text("may or may not have taken effect")


def test_activity_does_not_pass_a_hung_servers_figures_as_live(console):
    console.open("/", view="activity")
    state = console.page.get_by_role("status")
    expect(state).to_have_text("Live")
    with console.holding("/metrics"):
        expect(state).to_have_text("Not live")
        expect(console.alert).to_contain_text("What is shown is from")
        expect(console.page.locator(".stale")).to_contain_text("Requests/s")
    expect(state).to_have_text("Live")
    expect(console.alert).to_have_count(0)
