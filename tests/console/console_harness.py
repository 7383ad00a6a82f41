"""Drives the console by the roles and labels that a screen reader would use."""

from urllib.parse import quote, urlencode

from playwright.sync_api import expect

KEY = "s3cret 'key'"


class Console:
    def __init__(self, page, url):
        self.page = page
        self.url = url
        self.faults = []
        self.confirms = True
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", self._note_message)
        page.on("request", self._note_request)
        page.on("dialog", lambda dialog: dialog.accept() if self.confirms else dialog.dismiss())

    def _note_message(self, message):
        # Chromium logs each refusal by the server too.
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.url) or "s3cret" in request.url:
            self.faults.append(request.url)

    def assert_clean(self):
        """No script failed or broke the page's policy, and no request went astray."""
        faults, self.faults, self.confirms = self.faults, [], True
        assert faults == []

    def open(self, path, **parameters):
        query = f"?{urlencode(parameters)}" if parameters else ""
        self.page.goto(f"{self.url}/_/#{quote(path)}{query}")
        self.settle()

    def settle(self):
        """Waits until the view is that of the URL."""
        self.page.evaluate("new Promise((resolve) => setTimeout(resolve))")
        expect(self.page.get_by_role("main")).to_have_attribute("aria-busy", "false")

    def sign_in(self, key):
        expect(self.field("Access key")).to_be_focused()
        self.field("Access key").fill(key)
        self.page.keyboard.press("Enter")
        self.settle()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("main").get_by_role("link", name=name, exact=True)

    def press(self, name):
        self.button(name).press("Enter")
        self.settle()

    def follow(self, name):
        self.link(name).press("Enter")
        self.settle()

    def run(self, filter):
        self.field("Filter").fill(filter)
        self.page.keyboard.press("Enter")
        self.settle()

    def save(self):
        self.button("Save").press("Enter")
        expect(self.drawer).to_be_hidden()
        self.settle()

    @property
    def drawer(self):
        return self.page.get_by_role("dialog")

    @property
    def alert(self):
        return self.page.get_by_role("alert")

    def rows(self, label="Items"):
        """The text of each cell of a table."""
        cells = "(t) => [...t.tBodies[0].rows].map((r) => [...r.cells].map((c) => c.textContent))"
        return self.page.locator(f"table[aria-label='{label}']").evaluate(cells)

    def names(self, label="Items"):
        return [row[0] for row in self.rows(label)]

    def figure(self, label):
        return self.page.locator(f"dt:text-is('{label}') + dd")
