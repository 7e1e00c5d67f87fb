"""Real Chromium, for the tests of pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)

needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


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
