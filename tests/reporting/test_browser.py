import csv
import json
import sys
from xml.etree import ElementTree

import pytest
from browsing import picture, watched_page
from PIL import Image
from playwright.sync_api import expect

import sparring
from sparring.viewer import wording


@pytest.fixture
def visit(browser, tmp_path_factory):
    """Opens a file, offline."""
    with watched_page(browser, tmp_path_factory.getbasetemp().as_uri(), offline=True) as page:

        def visit(path):
            page.goto(path.as_uri())
            expect(page.locator(".viewer[inert]")).to_have_count(0)
            return page

        yield visit


def saved(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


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
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("nav").evaluate("nav => nav.scrollWidth <= nav.clientWidth")
    assert page.locator("[name=match]").bounding_box()["width"] > 300
    expect(page.locator(".heat .payoffs").first).to_be_visible()


def test_a_click_on_a_cell_plays_that_pair(visit, tag_run):
    table = json.loads((tag_run / "verdict.json").read_text())["table"]
    page = visit(tag_run / "report.html")
    page.select_option("[name=speed]", "4")
    page.locator(".heat tbody tr").nth(1).locator("button").last.click()
    pair = [wording.player(table["rows"][1]), table["columns"][-1]]
    expect(page.locator("[name=seat]")).to_have_text(pair)
    expect(page.locator("canvas")).to_be_in_viewport()
    expect(page.locator("[name=step]")).to_have_text("step 25 of 25")
    page.evaluate("history.back()")
    expect(page.locator(".heat")).to_be_in_viewport()


def test_a_click_on_an_agent_shows_its_inside(visit, tag_run, read):
    replay = read(tag_run / "report.html").replay
    prey = replay["matches"][0]["episodes"][0]["agents"][0][3]
    page, (x, y) = visit(tag_run / "report.html"), prey["view"][2:4]
    scale = page.locator("canvas").bounding_box()["width"] / 2.6
    page.locator("canvas").click(position={"x": (x + 1.3) * scale, "y": (1.3 - y) * scale})
    expect(page.locator("[name=agent]")).to_have_value("agent_0")
    expect(page.locator("[data-part=view]")).to_contain_text(
        f"position{wording.number(x)}, {wording.number(y)}"
    )
    expect(page.locator("[data-part=value] b")).to_have_text(wording.number(prey["value"]))
    _, left, right, down, up = prey["action"]
    pushed = f"x {wording.number(right - left)}, y {wording.number(up - down)}"
    expect(page.locator("[data-part=choice] .arrow")).to_contain_text(pushed)


@pytest.mark.parametrize(
    ("section", "words"),
    [("#strength", "Strength over training: hunters: rating"), ("#table", "95% intervals")],
)
def test_a_figure_saves_as_svg_and_png(visit, tag_run, section, words):
    page = visit(tag_run / "report.html")
    drawing = ElementTree.parse(saved(page, page.locator(f"{section} [data-save=svg]").first))
    text = "".join(drawing.getroot().itertext())
    assert words in text and "bot:chase" in text
    with Image.open(saved(page, page.locator(f"{section} [data-save=png]").first)) as image:
        assert image.width > 1000 and len(image.getcolors(10**6)) > 50


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no < in a folder's name")
@pytest.mark.filterwarnings("error:Glyph")
def test_names_show_as_text(visit, awkward_run, copy):
    runs = [copy(awkward_run, name) for name in ("<script>", "=1+1")]
    page = visit(sparring.report(runs[0], trust_code=True))
    expect(page.locator("h1")).to_have_text("<script>")
    for part in ("#verdict", "#replay", "#table", "#curves", "#opponents"):
        expect(page.locator(part)).to_contain_text("<script>alert(1)</script>")
        expect(page.locator(part)).to_contain_text(r"=1+1 $\nope$ 獲物")
    expect(page.locator("[name=agent]")).to_contain_text("<img src=x onerror=alert(0)>")
    expect(page.locator("[name=outcome]")).to_contain_text("<script>alert(1)</script>")
    expect(page.locator("script")).to_have_count(3)

    page = visit(sparring.report(*runs, trust_code=True))
    expect(page.locator("#groups td a")).to_have_text(["<script>", "=1+1"])
    expect(page.locator("script")).to_have_count(1)
    text = saved(page, page.locator("#groups a[download]")).read_text(encoding="utf-8-sig")
    assert [row["run"] for row in csv.DictReader(text.splitlines())] == ["<script>", "'=1+1"]
