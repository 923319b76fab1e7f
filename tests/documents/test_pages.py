"""HTML, Markdown and EPUB."""

import time

import pytest

from hf_mrc import InputError
from hf_mrc.documents.formats.web.html import html_blocks
from tests.documents.office_files import read, zipped


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("$7<sup>50</sup>, $7<sup>.50</sup>, 10<sup>-3</sup>, 2<sup>nd</sup>", "$7⁵⁰, $7.50, 10⁻³, 2nd"),
        ("CO<sub>2</sub>, 101<sub>2</sub>, 5<sup>3 or more</sup><p><sup>2024", "CO2, 101₂, 5 3 or more\n\n2024"),
        ("<style>.n{vertical-align:super}</style>9<span class=n>1</span> <font face=Symbol>-\xb1</font>2", "9¹ −±2"),
        ("<math><msup><mn>2</mn><mn>8</mn></msup><mfrac><mn>1</mn><mn>4</mn></mfrac></math>", "2⁸ 1/4"),
        ("<s><p>Old</p></s><p>New <i style='text-decoration:line-through'>9</i> 8", "New 8"),
        ("<style>div>.a,#b{display:none}p.a.c{display:block}</style><div><p class=a>1<p class='a c'>2<p id=b>3", "2"),
        ("<style>p{display:none!important}body{display:none}</style><p style=display:block>No</p>Yes", "Yes"),
        ("<style>@media print{i{display:none}}@media (min-width:9em){b{display:none}}</style><i>A</i><b>B</b>", "A"),
        ("<style>@media (max-width:600px){i{display:none}}i:after,i:hover{display:none}</style><i>A</i>", "A"),
        (
            "<div style='max-height:0;overflow:hidden'>No</div><div style=font-size:0>No<p style=font-size:9px>Yes",
            "Yes",
        ),
        ("<p style=visibility:hidden>No <b style=visibility:visible>Yes</b><dialog>No</dialog>", "Yes"),
        ("<p>A<wbr hidden>B<embed hidden><p>C<ruby>京<rt>きょう</rt></ruby>", "AB\n\nC京"),
        ("<b style=display:block>12</b>3<p style=display:flex><i>4</i><i>5</i>", "12\n\n3\n\n4 5"),
        (
            "<input value=Bo><input type=password value=x><input type=checkbox checked>A<input type=radio>B",
            "Bo ☒ A ☐ B",
        ),
        ("<select><option>A<option>B</select><textarea>C</textarea>", "A C"),
        (
            "<table><tr><td>a<td rowspan=2>b<td>c<td rowspan=2>d<tr><td>e<td>f<tr><td>g<td>h",
            "a\tb\tc\td\ne\tb\tf\td\ng\th",
        ),
    ],
    ids=range(16),
)
def test_html(markup, text, tmp_path):
    assert read(tmp_path, "a.html", markup).text == text


@pytest.mark.parametrize(
    ("head", "encoding"),
    [
        ("<!-- <meta charset=koi8-r> --><meta charset=iso-8859-15>", "iso-8859-15"),
        ("<meta http-equiv=Content-Type content='text/html; charset=latin1'>", "cp1252"),
        ("<meta charset=gb2312>", "utf-8"),
        ("<meta charset=windows-1251>", "utf-16"),
    ],
)
def test_a_pages_charset(head, encoding, tmp_path):
    assert read(tmp_path, "a.html", f"{head}<p>It is 5 €.".encode(encoding)).text == "It is 5 €."


@pytest.mark.parametrize("piece", ["<table><tr><td>a b<td>", "<font>a</b>", "<font size=2><p>a</p>"])
def test_time_grows_in_step_with_what_is_never_closed(piece):
    def seconds(count):
        start = time.process_time()
        assert "".join(block.text for block in html_blocks(piece * count)).count("a") == count
        return time.process_time() - start

    assert seconds(3000) < 40 * seconds(200)


def test_unclosed_tags_reveal_nothing_and_break_no_row():
    blocks = html_blocks("<font><div hidden>No</div><table><tr><td>a<td>b</table>" * 400)
    assert [block.text for block in blocks] == ["a\tb"] * 400


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_markdown_loses_its_marks_and_link_targets(ending, tmp_path):
    source = (
        "---\ntitle: 'Shop'\nowner: Ida\nimage: /a.png\n---\n## Hours {#h}\n<!-- 1234 -->\n"
        "Open at **9**[^a], ~~8~~ see [the plan](a b.md), [this][r] or [[b/c|that]].![logo](a.png)\n\n[r]: http://a.example\n\n"
        "- [x] Lock up\n- [ ] 2*3*4\n\n| A | B |\n|---|--:|\n| `[[x]]` | 5 |\n\n```sh\n# code\n```\n[^a]: Mostly."
    )
    document = read(tmp_path, "a.md", source.replace("\n", ending))
    assert document.text.split("\n\n") == [
        *("Shop", "owner: Ida", "Hours", "Open at 9¹, see the plan, this or that."),
        *("☒ Lock up\n☐ 2*3*4\nA\tB\n[[x]]\t5", "# code", "¹ Mostly."),
    ]
    assert [(document.text[start:end], level) for start, end, level in document.headings] == [("Shop", 1), ("Hours", 2)]


def test_marks_that_markdown_leaves_are_dropped_too(tmp_path):
    source = "##Fees\n\nSet the <title> of #3.\n\n<div>\n# Pay\n**Now**, [here](/pay)![a](a.png), 2**3\n</div>"
    assert read(tmp_path, "a.md", source).text == "Fees\n\nSet the <title> of #3.\n\nPay Now, here, 2**3"


def test_a_book_is_read_in_its_own_order(tmp_path):
    items = "".join(f"<item id='{key}' href='{key}%20x.xhtml' media-type='application/xhtml+xml'/>" for key in "ab")
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": "<container><rootfile full-path='b/c.opf'/></container>",
        "b/c.opf": f"<package>{items}<itemref idref='b'/><itemref idref='a'/></package>",
        "b/a x.xhtml": "<title/><link rel='stylesheet' href='../s.css'/><h1>Tides</h1><p>High.<b>Low.</b></p>",
        "b/b x.xhtml": "<title>Book</title><script src='a'/><p>Preface.</p>",
        "s.css": "b { display: none }",
    }
    document = read(tmp_path, "a.epub", zipped(parts))
    assert (document.text, document.places) == ("Preface.\n\nTides\n\nHigh.", [(10, "section Tides")])
    with pytest.raises(InputError, match="locked"):
        read(tmp_path, "b.epub", zipped(parts | {"META-INF/encryption.xml": "<CipherReference URI='b/a%20x.xhtml'/>"}))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("A <b style=color:#fefefe>B</b> <font color=white>C</font> <i style=color:#ddd>D</i>", "A D"),
        ("<style>.x{color:white}</style><p class=x>A <a href=b>B</a> <b style=color:red>C</b>", "B C"),
        ("<p style='background:rgb(0,0,80)'><b style=color:#fff>A</b> <b style=color:#000050>B</b>", "A"),
        ("<table><tr><td bgcolor=navy><a href=b style=color:#fff>A</a></table><p style=font-size:1px>B", "A"),
        ("<p style='background:url(a.png);color:#fff'>A<p style='background:var(--b);color:#fff'>B", "A\n\nB"),
        ("<link rel=stylesheet href=a.css><p style=color:#fff>A", "A"),
        ("<img src=a.png><p style='position:absolute;top:0;color:#fff'>A", "A"),
    ],
)
def test_text_is_left_out_if_it_has_the_colour_of_what_is_surely_behind_it(markup, text):
    assert "\n\n".join(block.text for block in html_blocks(markup)) == text
