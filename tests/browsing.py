"""Real browsers, for the tests of pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

PROGRAMS = {
    "chromium": ["chromium", "chromium-browser", "chrome"],
    "firefox": ["firefox-esr", "firefox"],
}


@contextmanager
def launched(name):
    """The computer's own build. Playwright drives Firefox's through WebDriver BiDi."""
    if not (path := next(filter(None, map(shutil.which, PROGRAMS[name])), None)):
        pytest.skip(f"{name} is not on PATH")
    with sync_playwright() as playwright:
        channel = "moz-firefox" if name == "firefox" else None
        yield getattr(playwright, name).launch(executable_path=path, channel=channel)


@contextmanager
def watched_page(browser, *allowed, **options):
    """Fails on an error, a dialog, or a request whose address starts with none of `allowed`."""
    page, faults, requests = browser.new_page(**options), [], []
    for event in ("console", "pageerror"):
        page.on(event, lambda fault: faults.append(str(fault)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert faults == []
    assert [url for url in requests if not url.startswith((*allowed, "data:"))] == []


def picture(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")
