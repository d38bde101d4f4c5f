"""The report and its pictures, also in a real browser if Chromium is on the PATH."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from samples import AWKWARD, story

import ensue
from ensue import MarkovChain, Sequences, report
from ensue.cli import run

LABELS = [*AWKWARD, "<script>alert(1)</script>", "$x^$", "\\N&amp;", "胶关", "<img src=x>"]


def texts(picture):
    return [
        node.text
        for node in ElementTree.fromstring(picture.text).iter()
        if node.tag.endswith("text")
    ]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_works_offline_and_labels_stay_text():
    from playwright.sync_api import sync_playwright

    codes = np.random.default_rng(0).integers(1, 3, 2000).cumsum() % len(LABELS)
    frame = pl.DataFrame({"symbol": pl.Series(LABELS)[codes], "time": np.arange(2000) * 7 + 1.7e9})
    frame.with_columns(sequence=pl.format("<i>{}", pl.int_range(2000) // 20)).write_parquet(
        "<b>.log"
    )
    assert run(["report", "<b>.log", "--ends", "-o", "report.html"]) == 0
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, happened = browser.new_page(offline=True), []
        for event in "request", "dialog", "pageerror", "console":
            page.on(event, lambda what: happened.append(getattr(what, "url", what)))
        page.goto(address := Path("report.html").resolve().as_uri())
        assert happened == [address]
        assert page.locator("script, img, i, h1 b").count() == 0
        assert (page.title(), page.locator("h2").count()) == ("<b>.log", 7)
        flow, dwells, *_ = pictures = page.locator("svg").all()
        assert [picture.bounding_box()["height"] > 100 for picture in pictures] == [True] * 5
        for label in LABELS:
            assert label[:22] in flow.text_content()
            assert label in dwells.text_content()
        boxes = [node.bounding_box() for node in flow.locator(".node").all()]
        for a, b in ((a, b) for n, a in enumerate(boxes) for b in boxes[:n]):
            assert any(
                abs(a[at] + a[size] / 2 - b[at] - b[size] / 2) >= (a[size] + b[size]) / 2 - 1
                for at, size in [("x", "width"), ("y", "height")]
            )
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.parametrize("log", [list("ab" * 400), ["a"] * 100, [*story(), [], [None]]])
def test_a_page_can_be_made_of_odd_logs(log):
    assert report.page(log).text.count("<h2>") == 7


def test_a_graph_has_the_shares_of_the_data_and_is_pruned():
    log = [list("aab"), list("ab"), list("ab"), list("ac")]
    for source in log, MarkovChain(2).fit(log):
        shown = [text.replace("\xa0", " ").strip() for text in texts(report.graph(source))]
        assert {"5 events, 20% stay", "75%", "25%"} <= set(shown)
    tangle = report.graph(np.random.default_rng(0).zipf(1.5, 50_000))
    assert tangle.text.count('class="node"') <= 17
    assert tangle.text.count('class="edge"') <= 34
    assert "after a" in texts(report.graph(ensue.AugmentedMarkovModel().fit(list("axbxcyy" * 200))))


def test_plots_show_the_right_numbers():
    [dots] = report.dwells(Sequences(list("aaab" * 20), ends=True)).axes[0].lines
    assert dots.get_xdata().tolist() == [3, 1]
    assert report.lags(list("aabb" * 99), order=2).axes[0].patches[1].get_height() > 0.99
    bent = MarkovChain(0, smoothing=None).fit(list("aaab"))
    [dots] = report.calibration(bent, list("ab" * 10)).axes[0].collections
    assert dots.get_offsets().tolist() == [[0.75, 0.5]]


@pytest.mark.parametrize(
    "model", [MarkovChain(), ensue.MaxMarkovChain(), ensue.AugmentedMarkovModel()], ids=repr
)
def test_a_model_shows_itself_as_text(model):
    assert "not fitted" in model._repr_html_()
    shown = model.fit(["<script>", "b"] * 9)._repr_html_()
    assert "&lt;script&gt;" in shown
    assert "<script" not in shown
