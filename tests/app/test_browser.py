"""`hf-mrc app` in Chromium or Chrome, as a user would use it."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from tests.helpers import ROOT

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
NO_BROWSER = "There is no chromium or google-chrome on the PATH."
MARKUP = "<img src=x onerror=\"document.title='run'\"> ${document.title='run'} {{value}}"


@pytest.fixture
def server(tmp_path):
    (tmp_path / "temp").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temp"), "HF_MRC_KERNELS": "plain"}
    command = [sys.executable, "-m", "hf_mrc", "app", "--no-browser"]
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.terminate()


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    assert BROWSER, NO_BROWSER
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=BROWSER, args=offline) as browser:
        yield browser.new_page(viewport={"width": 1200, "height": 800})


@pytest.mark.skipif(BROWSER is None and not os.environ.get("CI"), reason=NO_BROWSER)
def test_ask_and_fill_in_a_browser(server, page, tmp_path):
    from playwright.sync_api import expect

    url, elsewhere = server.stdout.readline().strip(), []
    sockets = psutil.Process(server.pid).net_connections()
    assert {one.laddr.ip for one in sockets} == {urlsplit(url).hostname} == {"127.0.0.1"}
    page.route(
        lambda asked: not asked.startswith(url), lambda route: (elsewhere.append(route.request.url), route.abort())
    )
    expect.set_options(timeout=60_000)
    page.goto(url)
    assert page.evaluate("window.gradio_config.analytics_enabled") is False

    answers, ask = page.locator("#answers"), page.get_by_role("button", name="Find the answer")
    text, question = page.get_by_label("Text", exact=True), page.get_by_label("Question")
    ask.click()
    expect(answers).to_contain_text("Paste a text, or drop files.")
    page.get_by_role("button", name="Who built the bridge?").click()
    expect(question).to_have_value("Who built the bridge?")
    ask.click()
    expect(answers.locator("mark").first).to_have_text("Ana Berg")
    expect(answers).to_contain_text("Runners-up")
    page.wait_for_timeout(500)  # The answer fades in.
    page.screenshot(path=tmp_path / "ask.png")

    text.fill(f"The bridge was built by Bo Ek. {MARKUP}")
    question.press("Enter")
    expect(answers).to_contain_text(f"Bo Ek. {MARKUP}")

    text.fill("")
    (tmp_path / "town.html").write_text("<h1>Town</h1><p>The bridge was built by Mina Holm in 1950.</p>")
    (tmp_path / "scan.pdf").write_text("no PDF")
    page.locator("input[type=file]").first.set_input_files([tmp_path / "town.html", tmp_path / "scan.pdf"])
    expect(page.locator(".file-preview").first).to_contain_text("scan")
    ask.click()
    expect(answers.locator("mark").first).to_have_text("Mina Holm")
    expect(answers).to_contain_text("town.html")
    expect(answers).to_contain_text("scan.pdf")
    page.screenshot(path=tmp_path / "files.png")

    page.get_by_role("tab", name="Fill a table").click()
    filled, fill = page.locator("#filled"), page.get_by_role("button", name="Fill the table")
    rows = [["id", "Body"], ["007", "Hello, my order number is 48213 and it is late."], ["008", ""], ["009", MARKUP]]
    with (tmp_path / "mine.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    page.locator("input[type=file]").last.set_input_files(tmp_path / "mine.csv")
    expect(page.locator(".file-preview").last).to_contain_text("mine")
    page.get_by_label("Fields").fill("order = What is the order number?")
    fill.click()
    expect(filled).to_contain_text("mine.csv, row 3, has nothing in the column Body.")
    expect(filled).to_contain_text(MARKUP)
    with page.expect_download() as download:
        page.get_by_text("Download the result").click()
    saved = list(csv.reader(Path(download.value.path()).read_text().splitlines()))
    assert download.value.suggested_filename == "mine-filled.csv"
    assert [row[:2] for row in saved] == rows and saved[1][2] == "48213"

    page.get_by_role("button", name="Customers' messages").click()
    expect(page.locator(".file-preview").last).to_contain_text("messages")
    fill.click()
    expect(filled.get_by_role("cell", name="90017", exact=True)).to_be_visible()
    page.screenshot(path=tmp_path / "fill.png", full_page=True)

    assert page.title() == "hf-mrc" and not page.locator("img[src=x]").count() and elsewhere == []
    assert list(tmp_path.glob("temp/**/mine.csv"))
    server.terminate()
    assert server.wait(30) == 0 and not list(tmp_path.glob("temp/**/*.csv"))
