"""Creating and revoking keys, and what a key for some tables sees."""

from harness import Api
from playwright.sync_api import expect
from wire import put


def test_a_key_for_one_table_is_created_used_and_revoked(console, new_console, server, api):
    put(api, "/bigdata/team/open/a", n=1)
    put(api, "/bigdata/team/closed/a", n=1)
    console.open("/", view="keys", form="new-key")
    console.field("Name").fill("app")
    console.drawer.get_by_role("radio", name="read-write").check()
    console.field("Some tables").check()
    console.press("Create")
    expect(console.alert).to_have_text("Name the tables that it opens.")
    console.field("table 1").fill("bigdata/team/open")
    with console.holding("CreateKey") as release:
        console.press("Create")
        console.press("Close")
        release()
    # The secret waits for the user who has left.
    console.press("Open it")
    console.press("Copy Access key")
    key = console.page.evaluate("navigator.clipboard.readText()")
    console.save("Done")
    assert console.questions == []
    assert ["app", "read-write", "bigdata/team/open"] in [row[:3] for row in console.rows("Keys")]

    app = new_console(server)
    app.open("/")
    app.sign_in(key)
    app.follow("team")
    assert app.names("Entries") == ["open"]
    app.follow("open")
    assert app.names() == ["a"] and app.alert.count() == 0
    assert app.field("Sections").get_by_role("link").all_text_contents() == ["Data", "Dropped"]

    console.press("Revoke app")
    expect(console.notices).to_have_text("Revoked the key app")
    expect(console.button("Revoke app")).to_have_count(0)
    app.follow("Files")
    expect(app.field("Access key")).to_be_focused()


def test_the_first_key_of_an_open_server_does_not_lock_its_maker_out(new_console, start_server):
    server = start_server()
    console = new_console(server)
    console.open("/", view="keys")
    console.follow("New key")
    console.field("Name").fill("root")
    console.press("Create")
    key = console.field("Access key").locator("pre").text_content()
    console.save("Done")
    assert console.questions == ["The key is never shown again. Close without copying it?"]
    expect(console.page.get_by_role("banner")).to_contain_text("root · admin")
    assert [Api(server.url, it).call("ListKeys", "/").status for it in [key, None]] == [200, 401]
