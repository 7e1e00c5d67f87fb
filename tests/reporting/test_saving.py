import csv
import json
from io import StringIO
from xml.etree import ElementTree

import pytest
from PIL import Image

import sparring
from sparring.reporting.sheets import to_csv


def rows_of(path):
    return list(csv.DictReader(StringIO(path.read_text(encoding="utf-8-sig"))))


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("=1+1", "'=1+1"),
        (" =1+1", "' =1+1"),
        ("+A1", "'+A1"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1", "'\t=1"),
        ('a,"b"\n=1', 'a,"b"\n=1'),
        ("<script>", "<script>"),
        ("-0.5", "-0.5"),
        (-0.5, "-0.5"),
        ("獲物", "獲物"),
    ],
)
def test_text_never_becomes_a_formula_and_numbers_stay_numbers(cell, written):
    text = to_csv([[cell]]).encode().decode("utf-8-sig")
    assert list(csv.reader(StringIO(text))) == [[written]]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_every_figure_and_table_is_saved_with_names_as_text(awkward_run, tmp_path):
    sparring.report(awkward_run, out=tmp_path / "a.html", figures=tmp_path, trust_code=True)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert len([*tmp_path.glob("*.png")]) == page.count("<figure") == len([*tmp_path.glob("*.svg")])
    with Image.open(tmp_path / "cross-play.png") as image:
        assert min(image.size) > 400
    (rating,) = tmp_path.glob("strength-1-*.svg")
    assert "<script>alert(1)</script>: rating" in "".join(
        ElementTree.parse(rating).getroot().itertext()
    )

    table = json.loads((awkward_run / "verdict.json").read_text(encoding="utf-8"))["table"]
    scores = [float(row["score"]) for row in rows_of(tmp_path / "cross-play.csv")]
    assert scores == [cell["score"] for row in table["cells"] for cell in row]
    assert {row["side"] for row in rows_of(tmp_path / "verdict.csv")} == {
        "<script>alert(1)</script>",
        "'=1+1 $\\nope$ 獲物",
    }
