"""`hf-mrc app` in Chromium or Chrome, as a user would use it."""

import csv
import os
import shutil
import subprocess
import sys
import zipfile
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from hf_mrc.app.models import pack
from tests.helpers import ROOT

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
NO_BROWSER = "There is no chromium or google-chrome on the PATH."
MARKUP = "<img src=x onerror=\"document.title='run'\"> ${document.title='run'} {{value}}"
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""
LEARNING_BRIEFLY = """
from functools import partial
from hf_mrc.app import filling
from hf_mrc.cli.main import run

filling.learn = partial(filling.learn, max_steps=2, settings={"load_best_model_at_end": False, "replay": 0})
run()
"""
SELECT = "words => { getSelection().collapse(document.querySelector('#row-text'), 0); return find(words) }"

pytestmark = pytest.mark.skipif(BROWSER is None and not os.environ.get("CI"), reason=NO_BROWSER)


@pytest.fixture
def url(tmp_path):
    """At the end, the command must have deleted its files."""
    (tmp_path / "temp").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temp"), "HF_MRC_KERNELS": "plain"}
    command = [sys.executable, "-c", LEARNING_BRIEFLY, "app", "--no-browser"]
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, sockets = process.stdout.readline().strip(), psutil.Process(process.pid).net_connections()
            assert {one.laddr.ip for one in sockets} == {urlsplit(url).hostname} == {"127.0.0.1"}
            yield url
        finally:
            process.terminate()
    assert process.returncode == 0 and not list(tmp_path.glob("temp/hf-mrc-page-*"))


@pytest.fixture
def page(url):
    """At the end, it must have had no error, asked no other host, and made no markup of a text."""
    assert BROWSER, NO_BROWSER
    offline, faults = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"], []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=BROWSER, args=offline) as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda asked: asked.url.removeprefix("blob:").startswith(url) or faults.append(asked.url))
        expect.set_options(timeout=90_000)
        page.goto(url)
        yield page
        assert page.title() == "hf-mrc" and not page.locator("img").count() and faults == []


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def download(page, name, folder):
    with page.expect_download() as started:
        press(page, name)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_asking(page):
    answer, text, question = (
        page.locator("#ask-answer"),
        page.get_by_label("Text", exact=True),
        page.get_by_label("Question"),
    )
    press(page, "Who built the bridge?")
    expect(answer.locator("mark").first).to_have_text("Ana Berg")
    text.fill(f"The bridge was built by Bo Ek. {MARKUP}")
    expect(answer).to_be_empty()
    page.reload()
    question.press("Enter")
    expect(answer).to_contain_text(f"Bo Ek. {MARKUP}")

    page.set_viewport_size({"width": 390, "height": 600})
    page.evaluate(DROP, [["town.txt", "Soup\n" * 40 + "The bridge was built by Mina Holm in 1950."]])
    page.evaluate(DROP, [["<img src=x>.pdf", "no PDF"], ["town.txt", "It rains."]])
    expect(page.locator("#ask-files bdi")).to_have_text(["town.txt", "<img src=x>.pdf", "town (2).txt"])
    press(page, "Find the answer")
    expect(answer.locator("mark").first).to_have_text("Mina Holm")
    expect(answer.locator("mark").first).to_be_in_viewport()
    expect(answer.locator(".notes")).to_contain_text("<img src=x>.pdf")
    press(page, "Remove town.txt")
    expect(answer).to_be_empty()


def test_the_whole_loop(page, checkpoint, tmp_path):
    rows = [["id", "Body"], ["007", f"😀😀\r\nHello, Ida here.\r\nMy order number is 48213. {MARKUP} Ida"]]
    rows += [[f"1{at}", f"The order number is 9{at}17. It came on 3 May 2024. Bo"] for at in range(10)]
    with (tmp_path / "mine.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)
    chooser, fields, row = page.locator("#fill [type=file]"), page.get_by_label("Fields"), page.locator("#fill-row")
    order, day = (row.get_by_label(name, exact=True) for name in ("order", "day"))
    page.get_by_role("link", name="Fill a table").click()
    press(page, "Fill the table")
    expect(page.get_by_text("Drop a table, or some documents.")).to_be_in_viewport()
    fields.fill(typed := "order = What is the order number?\nday:date = When did it come?")
    chooser.set_input_files(tmp_path / "mine.csv")
    expect(page.get_by_label("Column of text")).to_have_value("Body")
    page.reload()
    expect(fields).to_have_value(typed)
    press(page, "Fill the table")
    expect(row.locator("mark")).to_have_text("48213")
    expect(row).to_contain_text(MARKUP)

    assert page.evaluate(SELECT, "Ida")
    press(page, "Use the selected words as order")
    expect(row.locator("mark")).to_have_text("Ida")
    assert row.locator("mark").evaluate("mark => mark.previousSibling.data").endswith("Hello, ")
    order.fill("48213")
    day.fill("soon")
    press(page, "Checked, next row")  # A refused value must not be passed over.
    expect(page.locator("#fill-messages")).to_contain_text("soon")
    expect(day).to_have_value("")
    expect(order).to_have_value("48213")
    for number, _ in rows[1:-1]:
        expect(row.get_by_role("heading")).to_have_text(number)
        press(page, "Checked, next row")
    expect(page.locator("#fill-steps")).to_contain_text("Checked rows: 10")

    pack(checkpoint, "", tmp_path / "tiny.zip")  # It learns in seconds.
    chooser.set_input_files(tmp_path / "tiny.zip")
    expect(page.locator("#fill-model")).to_contain_text("tiny.zip")
    press(page, "Learn and fill again")
    expect(page.get_by_role("button", name="Stop")).to_be_in_viewport()
    page.reload()
    expect(page.locator("#fill-model")).to_contain_text("learned from")
    expect(page.locator("#fill-steps")).to_contain_text("on rows set aside")
    model, table = download(page, "Download the model", tmp_path), download(page, "Download the table", tmp_path)
    with zipfile.ZipFile(model) as kept, table.open(encoding="utf-8", newline="") as stream:
        assert kept.read("model.safetensors") != (checkpoint / "model.safetensors").read_bytes()
        saved = list(csv.reader(stream))
    assert table.name == "mine-filled.csv" and [line[:2] for line in saved] == rows
    assert saved[1][2] == "48213" and saved[2][2::2][:2] == ["9017", "2024-05-03"]

    page.evaluate("localStorage.clear(), sessionStorage.clear()")  # Another day.
    page.reload()
    expect(fields).to_have_value("")
    chooser.set_input_files([model, table])
    expect(fields).to_have_value(typed)
    expect(page.locator("#fill-model")).to_contain_text("mine-model.zip")
    expect(page.locator("#fill-steps")).to_contain_text("Checked rows: 10")
