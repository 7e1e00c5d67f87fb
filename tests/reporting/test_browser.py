import shutil
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

import sparring

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails on an error, a dialog, or a request for anything else."""
    page, faults, requests, opened = browser.new_page(offline=True), [], [], []
    for event in ("console", "pageerror"):
        page.on(event, lambda fault: faults.append(str(fault)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))

    def visit(path):
        opened.append(path)
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert faults == []
    assert len(requests) == len(opened)


def picture(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def test_scrubbing_changes_the_picture(visit, tag_run):
    page = visit(tag_run / "report.html")
    first = picture(page)
    page.get_by_label("Frame", exact=True).fill("20")
    expect(page.locator("[name=step]")).to_have_text("step 20 of 25")
    assert picture(page) != first
    page.get_by_label("Frame", exact=True).fill("0")
    assert picture(page) == first


def test_choosing_a_match_plays_it_to_the_end(visit, tag_run):
    page = visit(tag_run / "report.html")
    page.select_option("[name=speed]", "4")
    page.select_option("[name=match]", "best snapshot against bot:flee")
    expect(page.locator("[name=seat]")).to_have_text(["best snapshot", "bot:flee"])
    expect(page.locator("[name=step]")).to_have_text("step 25 of 25")
    expect(page.locator("[name=play]")).to_have_text("Play")


def test_page_fits_a_phone(visit, tag_run):
    page = visit(tag_run / "report.html")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no < in a folder's name")
@pytest.mark.filterwarnings("error:Glyph")
def test_names_show_as_text(visit, train, awkward_game, copy):
    run = train(awkward_game, name="<script>")
    page = visit(run / "report.html")
    expect(page.locator("h1")).to_have_text("<script>")
    for part in ("#verdict", "#replay", "#table", "#curves", "#opponents"):
        expect(page.locator(part)).to_contain_text("<script>alert(1)</script>")
        expect(page.locator(part)).to_contain_text(r"$\nope$ 獲物")
    expect(page.locator(".seats")).to_contain_text("<img src=x onerror=alert(0)>")
    expect(page.locator("[name=outcome]")).to_contain_text("<script>alert(1)</script>")
    expect(page.locator("script")).to_have_count(2)

    page = visit(sparring.report(copy(run, "<script>"), copy(run, "<b>"), trust_code=True))
    expect(page.locator("#groups a")).to_have_text(["<script>", "<b>"])
    expect(page.locator("script")).to_have_count(0)
