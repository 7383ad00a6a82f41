"""Drives the console by the roles and labels that a screen reader would use."""

import os
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote, urlencode

from harness import BUILD
from playwright.sync_api import expect

KEY = "s3cret 'key'"


def lose_request(route):
    route.abort()


def lose_reply(route):
    route.fetch()
    route.abort()


def refuse(route):
    route.fulfill(status=503, json={"ErrorCode": -11, "ErrorMessage": "Too busy"})


def pass_on(route):
    route.fallback()


def run_code(language, code, **environment):
    """The lines that copied code prints, with nothing but its key in the environment."""
    shell = [sys.executable] if language in ["sheafdb", "boto3"] else ["sh"]
    environment = {
        "PATH": f"{BUILD}:{os.environ['PATH']}",
        "V3IO_ACCESS_KEY": KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
        "PYTHONUTF8": "1",
        **environment,
    }
    return subprocess.check_output([*shell, "-c", code], env=environment).decode().split("\n")[:-1]


class Console:
    def __init__(self, page, url):
        self.page = page
        self.url = url
        self.faults = []
        self.confirms = True
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", self._note_message)
        page.on("request", self._note_request)
        self.questions = []
        page.on("dialog", self._answer)

    def _answer(self, dialog):
        self.questions.append(dialog.message or dialog.type)
        dialog.accept() if self.confirms else dialog.dismiss()

    def _note_message(self, message):
        # Chromium logs each refusal by the server too.
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.url) or "s3cret" in request.url:
            self.faults.append(request.url)

    def assert_clean(self):
        """No script failed or broke the page's policy, and no request went astray."""
        faults, self.faults, self.confirms, self.questions = self.faults, [], True, []
        assert faults == []

    def open(self, path, **parameters):
        query = f"?{urlencode(parameters)}" if parameters else ""
        self.page.goto(f"{self.url}/_/#{quote(path)}{query}")
        self.settle()

    def settle(self):
        """Waits until the view is that of the URL."""
        self.page.evaluate("new Promise((resolve) => setTimeout(resolve))")
        self.page.wait_for_selector("main[aria-busy=false]")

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

    def save(self, label="Save"):
        self.drawer.get_by_role("button", name=label, exact=True).press("Enter")
        expect(self.drawer).to_be_hidden()
        self.settle()

    def type(self, keys):
        """A tab character presses Tab."""
        for index, text in enumerate(keys.split("\t")):
            if index:
                self.page.keyboard.press("Tab")
            self.page.keyboard.type(text)

    def add_attribute(self, name, text, kind=None):
        self.press("Add an attribute")
        self.field("Name of the new attribute").last.fill(name)
        if kind:
            self.field("Type of the new attribute").last.select_option(kind)
        self.field("Value of the new attribute").last.fill(text)

    def code(self, language):
        """The current query's, from the open drawer."""
        self.drawer.get_by_role("radio", name=language, exact=True).check()
        return self.drawer.locator("pre").text_content()

    def download(self, label):
        with self.page.expect_download() as started:
            self.press(label)
        return started.value.path()

    @contextmanager
    def intercepting(self, function, handle):
        """Hands each call of the function, or each GET of a URL that ends so, to `handle`."""

        def sort(route):
            name = route.request.headers.get("x-v3io-function")
            is_meant = name == function if name else route.request.url.endswith(function)
            handle(route) if is_meant else route.fallback()

        self.page.route("**/*", sort)
        try:
            yield
        finally:
            self.page.unroute("**/*", sort)

    @contextmanager
    def holding(self, function):
        """Keeps those requests waiting. Gives release(fate), which ends the oldest."""
        held = []

        def release(fate=pass_on):
            for _ in range(3000):
                if held:
                    return fate(held.pop(0))
                self.page.wait_for_timeout(10)
            raise AssertionError(f"the page did not call {function}")

        with self.intercepting(function, lambda route: held.append(route)):
            yield release

    def fits(self):
        """Whether nothing but a grid or code reaches past the window or the drawer."""
        return self.page.evaluate("""() =>
            [...document.querySelectorAll("html, header, main, dialog, dialog .content")]
              .every((part) => part.scrollWidth <= part.clientWidth)""")

    @property
    def notices(self):
        return self.page.get_by_role("log")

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
