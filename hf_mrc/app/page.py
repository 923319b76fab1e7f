"""The page's layout, and its examples."""

import csv
from pathlib import Path
from typing import Any

import gradio as gr

from hf_mrc.app.actions import SAME_FORMAT, Actions
from hf_mrc.files.tables.writers import WRITERS

_QUESTIONS = {
    "Who built the bridge?": "The old town lies on both banks of the river. Its bridge was built in 1932 by Ana Berg, "
    "and repaired by Tom Lind after the flood of 1988.",
    "When is the rent due?": "The rent is 850 euros, and is due on the first Monday of each month. The deposit of "
    "1,700 euros is returned within 30 days of moving out.",
}
_MESSAGES = [
    ("ticket", "message"),
    ("0071", "Hello, my order number is 48213. The kettle arrived broken on 3 May. Regards, Ana Berg"),
    ("0072", "The lamp that I bought arrived on 12 June with no bulb. The order number is 90017. Thanks, Tom Lind"),
    ("0073", "Good morning. Could you tell me whether your shop in Lund is open on Sundays? Best wishes, Mina Ek"),
]
_FIELDS = "order = What is the order number?\narrived = When did it arrive?"
_ONE_AT_A_TIME: dict[str, Any] = {"concurrency_id": "reader", "concurrency_limit": 1, "api_visibility": "private"}


def build_page(actions: Actions, folder: Path) -> gr.Blocks:
    """The example's table is written in `folder`."""
    with gr.Blocks(title="hf-mrc", analytics_enabled=False) as page:
        gr.Markdown("# hf-mrc\nAnswers are words of your own text. Nothing leaves this computer.")
        with gr.Tab("Ask"):
            _asking(actions)
        with gr.Tab("Fill a table"):
            _filling(actions, folder / "messages.csv")
    return page


def _asking(actions: Actions) -> None:
    with gr.Row():
        with gr.Column():
            text = gr.Textbox(label="Text", lines=6, max_lines=14, placeholder="Paste a text here, or drop files below")
            files = gr.File(label="PDF, Word, HTML, email or text files", file_count="multiple", height=170)
            question = gr.Textbox(label="Question", max_lines=1)
            button = gr.Button("Find the answer", variant="primary")
            gr.Examples([[*pair] for pair in _QUESTIONS.items()], [question, text], example_labels=[*_QUESTIONS])
        with gr.Column():
            result = gr.HTML(elem_id="answers")
    gr.on([button.click, question.submit], actions.ask, [text, files, question], result, **_ONE_AT_A_TIME)


def _filling(actions: Actions, example: Path) -> None:
    with example.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(_MESSAGES)
    with gr.Row():
        files = gr.File(label="A CSV, xlsx, JSON Lines or Parquet table, or documents", file_count="multiple")
        with gr.Column():
            fields = gr.Textbox(label="Fields", info="One a line: name = question", lines=4, placeholder=_FIELDS)
            with gr.Row():
                column = gr.Textbox(label="Column of text", placeholder="the one with most words", max_lines=1)
                ending = gr.Dropdown([SAME_FORMAT, *WRITERS], label="Format of the result")
    button = gr.Button("Fill the table", variant="primary")
    gr.Examples([[[str(example)], _FIELDS]], [files, fields], example_labels=["Customers' messages"])
    download = gr.DownloadButton("Download the result", interactive=False)
    result = gr.HTML(elem_id="filled", min_height=80)

    def fill(files: list[str], fields: str, column: str, ending: str, bar: Any = gr.Progress()) -> Any:  # noqa: B008
        html, path = actions.fill(files, fields, column, ending, bar)
        return html, gr.update(value=path, interactive=path is not None)

    button.click(fill, [files, fields, column, ending], [result, download], show_progress_on=result, **_ONE_AT_A_TIME)
