"""A PDF gives its text as a person sees it."""

import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_mrc import InputError
from hf_mrc.documents.document import assembled
from hf_mrc.documents.formats.layout.lines import PlacedWord
from hf_mrc.documents.formats.layout.order import page_lines
from hf_mrc.documents.formats.layout.paragraphs import Page, page_blocks
from hf_mrc.documents.formats.pdf import xfa
from tests.documents.pdfs import drawn, in_any_script, lines, lines_of, put, read, stream, written

LEFT = [
    "The ferry leaves the north quay at",
    "seven, and calls at both islands",
    "before noon. Bicycles go free, but",
    "dogs need a ticket.",
]
RIGHT = [
    "In winter there is one boat a day,",
    "which waits for the morning train",
    "if that is late. Ask at the office",
    "for the times.",
]
WORDS = ["Name:", "and", "end.", "12", "☐", "Lund", "書", "שם"]
PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID f0> EI"


def grid(rows, order, step=15, width=190):
    """The cells of a table, drawn in one of four orders."""
    cells = [(row, column, text) for row, texts in enumerate(rows) for column, text in enumerate(texts) if text]
    if order == "shuffled":
        random.Random(1).shuffle(cells)
    elif order != "by row":
        cells.sort(key=lambda cell: cell[1], reverse=order == "from the right")
    return "".join(put(60 + width * column, 700 - step * row, text) for row, column, text in cells)


def test_a_pdf_keeps_short_lines_and_mends_hyphens():
    page = lines("Name: Ida Berg", "City: Lund", "The rent for the whole of the build-", "ing is due.")
    assert read(drawn(page)).text.split("\n") == [
        *("Name: Ida Berg", "City: Lund", "The rent for the whole of the building is due.")
    ]


@pytest.mark.parametrize("spare", [0, 7, 14], ids=["top", "middle", "bottom"])
def test_a_pdf_row_whose_cells_wrap_is_one_line(spare):
    rows = [
        ["Parking in the|garage", "Covered", "40"],
        ["Room", "Has a screen and|Wi-Fi", "15"],
        ["Desk", "", "5 a|day"],
    ]

    def table(canvas):
        canvas.drawString(72, 518, "Fees")
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                for at, text in enumerate(cell.split("|")):
                    canvas.drawString(72 + 150 * column, 500 - 34 * row - 14 * at - spare * ("|" not in cell), text)

    found = [line for line in read(drawn(table)).text.split("\n") if line]
    assert found == ["Fees", *("\t".join(filter(None, cells)).replace("|", " ") for cells in rows)]


def test_a_pdf_in_justified_columns_reads_as_its_sentences():
    left = ["Staff who are self-employed pay", "the very same fee as any other self-", "employed representatives from"]
    left += ["May to the end of the year and", "then wait for a letter with the"]

    def columns(canvas):
        for x, texts in ((72, left), (300, ["new amount that they will owe."])):
            for at, text in enumerate(texts):
                space = (200 - canvas.stringWidth(text)) / text.count(" ")
                canvas.drawString(x, 500 - 14 * at, text, wordSpace=space)

    text = " ".join([*left, "new amount that they will owe."]).replace("- ", "-")
    assert read(drawn(columns)).text == text


def test_a_browsers_hyphens_are_mended_also_between_pages():
    def page(number, *texts):
        words = [PlacedWord(text, 0, 99, 500 - 14 * at, 12) for at, text in enumerate(texts)]
        return Page(number, 800, page_lines(words))

    pages = [page(1, "admini\u2010", "stra\xad", "tion", "de\u2010"), page(2, "partment", "head")]
    assert assembled(page_blocks(pages), "a").text == "administration department head"


def test_running_heads_come_once_and_a_sentence_goes_on_past_them():
    def page(number, text):
        def draw(canvas):
            for y, line in ((810, "Acme"), (500, text), (40, f"Invoice {number}7"), (25, f"Page {number} of 2")):
                canvas.drawString(72, y, line) if number == 2 or y != 40 else None

        return draw

    document = read(drawn(page(1, "The rent is"), page(2, "due in May.")))
    assert document.text == "Acme\n\nPage 1 of 2\n\nThe rent is due in May.\n\nInvoice 27"
    assert document.pages == [0, document.text.index("due")]


def test_a_pdf_on_its_side_and_a_filled_form():
    def turned(canvas):
        canvas.transform(0, 1, -1, 0, 595, 0)
        lines("Name: Ida Berg", "City: Lund")(canvas)

    def form(canvas):
        canvas.drawString(72, 505, "Name:")
        canvas.acroForm.textfield(name="name", value="Bo Lind", x=120, y=500, height=18)

    assert read(drawn(turned)).text == "Name: Ida Berg\nCity: Lund"
    assert read(drawn(form)).text.split() == ["Name:", "Bo", "Lind"]


@pytest.mark.parametrize("order", ["by row", "by column", "from the right", "shuffled"])
@pytest.mark.parametrize("step", [15, 26])
@pytest.mark.parametrize(
    "rows",
    [
        [["Sent:", "2 May 2030"], ["Terms:", "Net 10"], ["Owed:", "$7.10"]],
        [["Subtotal", "$10.00"], ["Total", "$12.00"]],
        [["Customer", "Ida Berg"], ["Project", "New roof"], ["Order number", "A-17"]],
        [["Shop", "Keeper", "Tills"], ["Lund", "Ida Berg", "3"], ["Oslo", "Bo Lind", "12"], ["Ystad", "Eva Ek", "1"]],
    ],
    ids=["labels", "amounts", "no colons", "table"],
)
def test_rows_are_whole_in_whatever_order_they_are_drawn(rows, step, order):
    content = put(60, 100, "Thank you.") + grid(rows, order, step) + put(60, 780, "Reminder")
    assert lines_of(written(content)) == ["Reminder", *map("\t".join, rows), "Thank you."]


@pytest.mark.parametrize("order", ["by row", "by column", "from the right"])
def test_columns_of_text_are_read_one_after_the_other(order):
    content = grid(zip(LEFT * 3, RIGHT * 3, strict=True), order, width=230) + put(60, 730, "Boats " * 11)
    assert read(written(content)).text.split() == ["Boats"] * 11 + " ".join(LEFT * 3 + RIGHT * 3).split()


@pytest.mark.parametrize("order", ["by row", "by column"])
def test_two_addresses_side_by_side_stay_apart(order):
    left, right = ["Bill to", "Ida Berg", "4 Mill Lane", "22100 Lund"], ["Ship to", "Bo Lind", "9 Quay", "Ely CB7 4AB"]
    assert lines_of(written(grid(zip(left, right, strict=True), order))) == left + right


def test_totals_beside_a_paragraph_are_rows():
    rows = zip(LEFT, ["Net", "Tax", "Total"], ["10.00", "2.00", "12.00"], strict=False)
    found = lines_of(written(grid(rows, "by column", width=230)))
    assert found == [" ".join(LEFT[:3]), "Net\t10.00", "Tax\t2.00", "Total\t12.00"]


def test_two_lists_with_headings_are_no_table():
    sides = {60: ["Skills", "Welding", "Hobbies", "Chess"], 300: ["Jobs", "Roofer", "Schools", "Lund"]}
    content = [put(x, 700 - 25 * at, text, 12 if at % 2 else 16) for x in sides for at, text in enumerate(sides[x])]
    assert lines_of(written("".join(content))) == sides[60] + sides[300]


@given(st.lists(st.tuples(st.sampled_from(WORDS), *[st.integers(0, 12)] * 3, st.sampled_from([4, 10, 10, 40]))))
def test_no_word_is_lost_or_repeated_wherever_it_stands(places):
    words = [PlacedWord(text, 20 * x, 20 * x + 4 * width, 6 * y, size) for text, x, width, y, size in places]
    text = "".join(line.text for line in page_lines(words))
    assert sorted("".join(text.split())) == sorted("".join(word.text for word in words))


def test_labels_above_their_values_keep_them():
    rows = [["Invoice date", "Due date"], ["2 May 2030", "9 June 2030"]]
    assert lines_of(written(grid(rows, "by column"))) == ["Invoice date 2 May 2030\tDue date 9 June 2030"]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("(It is $500) Tj /F 8 Tf 4 Ts (1) Tj /F 12 Tf 0 Ts ( a year) Tj", "It is $500¹ a year"),
        ("(10) Tj /F 8 Tf 5 Ts (-3) Tj /F 12 Tf 0 Ts ( on the 1) Tj /F 8 Tf 4 Ts (st) Tj", "10⁻³ on the 1st"),
        ("/F 8 Tf 4 Ts (2) Tj /F 12 Tf 0 Ts (500 rooms) Tj", "2 500 rooms"),
        ("(It is $500) Tj /M 12 Tf (1) Tj", "It is $500¹"),
        ("(101) Tj /F 8 Tf -3 Ts (2) Tj", "101₂"),
        ("(Low: \xad20) Tj", "Low: -20"),
        ("(Low: ) Tj /M 12 Tf (2) Tj /F 12 Tf (20) Tj", "Low: −20"),
        ("(Low: ) Tj /M 12 Tf (\3) Tj /F 12 Tf (20) Tj", "Low: −20"),
        ("(Bold fee 1100) Tj 0.4 0 Td (Bold fee 1100) Tj 0 0.4 Td (Bold fee 1100) Tj", "Bold fee 1100"),
        ("(The of) Tj /M 12 Tf [(f) 278 ( )] TJ /F 12 Tf (ce is off) Tj", "The office is off"),
        ("/W 12 Tf (\xa8) Tj /F 12 Tf ( No ) Tj /W 12 Tf (\xfe) Tj /F 12 Tf ( Yes) Tj", "☐ No ☒ Yes"),
    ],
    ids=range(11),
)
def test_numbers_and_words_do_not_change(content, text):
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /{} /Encoding << /BaseEncoding /WinAnsiEncoding {} >> {} >>"
    wrong = stream("begincmap 3 beginbfchar <31> <0031> <32> <0032> <03> <0003> endbfchar endcmap")
    fonts = "/M " + font.format(
        "Helvetica", "/Differences [3 /endash 49 /onesuperior /endash 102 /fi]", "/ToUnicode 5 0 R"
    )
    boxes = stream("begincmap 2 beginbfchar <a8> <f0a8> <fe> <f0fe> endbfchar endcmap")
    fonts += " /W " + font.format("Wingdings", "", f"/ToUnicode 6 0 R /FirstChar 168 /Widths [{'900 ' * 87}]")
    assert read(written(f"BT /F 12 Tf 60 700 Td {content} ET", wrong, boxes, fonts=fonts)).text == text


@pytest.mark.parametrize(
    ("seen", "text"),
    [
        (["م", "لا", "س"], "سلام"),
        (["\ufee1", "\ufefc", "\ufeb3"], "سلام"),
        (".(" + "םויה" + ") Acme Ltd " + "לש" + " 1,250.50 " + "ךס", "סך 1,250.50 של Acme Ltd (היום)."),
        ("-20 " + "הרתי", "יתרה -20"),
        ("He said " + "בר םולש" + " and left.", "He said שלום רב and left."),
        ("\uf0b7 Tea", "• Tea"),
    ],
    ids=range(6),
)
def test_glyphs_are_read_in_their_scripts_order(seen, text):
    assert read(in_any_script((60, 700, seen))).text == text


def test_a_right_to_left_page_starts_its_rows_at_the_right():
    rows = [(100, 700, "הנד"), (400, 700, ":םש"), (100, 680, "120"), (380, 680, ":םוכס")]
    assert lines_of(in_any_script(*rows)) == ["שם:\tדנה", "סכום:\t120"]


def test_chinese_and_japanese_lines_are_joined_without_a_space():
    parts = ["图书馆从下个星期一开始每天上午九点开", "门，晚上八点关门，读者可以在一楼服务", "台办理借书证。"]
    across = [(60, 700 - 18 * at, part) for at, part in enumerate(parts)]
    down = [(400 - 18 * at, 700 - 10 * row, one) for at, part in enumerate(parts) for row, one in enumerate(part)]
    assert read(in_any_script(*across)).text == read(in_any_script(*down)).text == "".join(parts)


OLD = put(60, 600, "Old 4111")


@pytest.mark.parametrize(
    ("content", "others"),
    [
        (f"3 Tr {OLD}", {}),
        (f"1 g {OLD}", {}),
        (f"/Clear gs {OLD}", {"resources": "/ExtGState << /Clear << /ca 0 >> >>"}),
        (put(60, 600, "Old 4111", size=0.3), {}),
        (f"50 590 99 25 re f {OLD}", {}),
        (f"{OLD} 50 590 99 25 re f", {}),
        (f"{OLD} 16 w 55 604 m 120 604 l S", {}),
        (f"{OLD} 99 0 0 25 50 590 cm {PICTURE}", {}),
        (f"0 0 9 9 re W n {OLD}", {}),
        (f"{OLD} 60 603.5 m 109 603.5 l S", {}),
        (OLD, {"page": "/CropBox [0 650 595 842]"}),
        (OLD, {"page": "/Annots [<< /Subtype /StrikeOut /Rect [59 597 110 611] >>]"}),
        (OLD, {"page": "/Annots [<< /Subtype /Square /Rect [50 590 150 615] /IC [0 0 0] >>]"}),
        ("", {"page": "/Annots [<< /Subtype /Text /Rect [50 590 70 615] /Contents (Old) >>]"}),
        ("", {"page": "/Annots [<< /Subtype /FreeText /F 2 /Rect [50 590 70 615] /Contents (Old) >>]"}),
        (
            f"/OC /Draft BDC {OLD} EMC",
            {
                "resources": "/Properties << /Draft 5 0 R >>",
                "catalog": "/OCProperties << /OCGs [5 0 R] /D << /OFF [5 0 R] >> >>",
            },
        ),
    ],
    ids=range(16),
)
@pytest.mark.parametrize("turned", [0, 90])
def test_hidden_text_is_left_out(content, others, turned):
    others = others | {"page": f"{others.get('page', '')} /Rotate {turned}"}
    data = written(put(60, 820, "Shown") + content, "<< /Type /OCG /Name (Draft) >>", **others)
    assert read(data).text == "Shown"


@pytest.mark.parametrize(
    "content",
    [
        f"50 590 99 25 re f 1 g {OLD}",
        f"50 590 99 25 re f 1 g {OLD} {OLD}",
        f"{OLD} /Half gs 1 1 0 rg 50 590 99 25 re f",
        f"{OLD} 40 580 200 50 re 45 585 190 40 re f*",
        f"0.8 g {OLD}",
        f"{OLD} 60 598 m 109 598 l S",
        f"{OLD} 0 603.5 m 595 603.5 l S",
        f"0 0 97 842 re W n {OLD}",
        f"{OLD} 1 g 50 590 99 25 re f 0 g {OLD}",
        f"q 595 0 0 842 0 0 cm {PICTURE} Q 3 Tr {OLD}",
        f"{OLD} 595 0 0 842 0 0 cm {PICTURE}",
    ],
    ids=range(11),
)
def test_text_that_can_be_seen_stays_and_so_does_a_scans_own_layer(content):
    document = read(written(content, resources="/ExtGState << /Half << /ca 0.5 >> >>"))
    assert (document.text, document.unread) == ("Old 4111", "")


def test_a_corrected_figure_takes_the_old_ones_place():
    content = put(60, 700, "Pay $100 now.") + "1 g 90.5 696 20.5 15 re f 0 g " + put(90.7, 700, "250")
    assert read(written(content)).text == "Pay $250 now."


def test_a_forms_values_and_ticks_stand_beside_their_labels():
    def form(canvas):
        fields = canvas.acroForm
        for x, y, text in [
            (60, 700, "Name:"),
            (300, 700, "Town"),
            (60, 660, "Size:"),
            (60, 620, "Code:"),
            (60, 580, "Pin:"),
        ]:
            canvas.drawString(x, y, text)
        for x, y, text in [(78, 540, "Post"), (178, 540, "Van"), (78, 500, "Red"), (178, 500, "Blue")]:
            canvas.drawString(x, y, text)
        canvas.drawString(60, 460, "First name"), canvas.drawString(300, 460, "Last name")
        fields.textfield(name="a", value="Ida Berg", x=110, y=690, height=30)
        fields.textfield(name="b", value="Lund", x=340, y=695, height=18)
        fields.choice(name="c", value="l", options=[("Small", "s"), ("Large", "l")], x=110, y=655, height=18)
        fields.textfield(name="d", value="4417", x=110, y=615, height=18, maxlen=4, fieldFlags="comb")
        fields.textfield(name="e", value="1234", x=110, y=575, height=18, fieldFlags="password")
        for x, is_on in ((60, False), (160, True)):
            fields.checkbox(name=f"f{x}", checked=is_on, x=x, y=537, size=14)
            fields.radio(name="g", value=f"v{x}", selected=not is_on, x=x, y=497, size=14)
        fields.textfield(name="h", value="Bo", x=60, y=435, height=20)
        fields.textfield(name="i", value="Lind", x=300, y=435, height=20)

    assert [" ".join(line.split()) for line in lines_of(drawn(form))] == [
        *("Name: Ida Berg Town Lund", "Size: Large", "Code: 4417", "Pin:", "☐ Post ☒ Van", "☒ Red ☐ Blue"),
        "First name Bo Last name Lind",
    ]


def test_a_field_with_a_format_reads_as_it_is_shown():
    field = "<< /Subtype /Widget /FT /Tx /T (a) /V (0.05) /Rect [110 695 200 715] /AP << /N 6 0 R >> {} >>"
    field = field.format("/AA << /F << /S /JavaScript /JS (AFPercent_Format) >> >>")
    shown = stream(put(2, 6, "5%"), "/BBox [0 0 90 20] /Subtype /Form")
    data = written(
        put(60, 700, "Rate:"), field, shown, page="/Annots [5 0 R]", catalog="/AcroForm << /Fields [5 0 R] >>"
    )
    assert read(data).text.split() == ["Rate:", "5%"]


@pytest.mark.parametrize("how", ["in the page", "with an appearance", "without one"])
def test_what_is_typed_onto_a_page_follows_its_label(how):
    content = put(60, 820, "Tenant: __________ Town: __________") + put(60, 700, "Sign below.")
    notes, objects = "", []
    for x, text in ((112, "Ida Berg"), (215, "Lund")):
        if how == "in the page":
            content += put(x, 823, text, size=10)
            continue
        shown = f"/AP << /N {5 + len(objects)} 0 R >>" if how == "with an appearance" else ""
        notes += f"<< /Subtype /FreeText /Rect [{x} 817 {x + 55} 835] /Contents ({text}) {shown} >>"
        objects.append(stream(put(0, 6, text, size=10), "/BBox [0 0 55 18] /Subtype /Form"))
    text = read(written(content, *objects, page=f"/Annots [{notes}]")).text
    assert " ".join(text.split()) == "Tenant: Ida Berg Town: Lund Sign below."


def test_a_stamp_does_not_cost_a_page_the_fonts_that_it_inherits():
    stamp = stream(put(0, 6, "PAID"), "/BBox [0 0 55 18] /Subtype /Form")
    notes = "/Annots [<< /Subtype /Stamp /Rect [60 600 115 618] /AP << /N 6 0 R >> >>]"
    assert lines_of(in_any_script((60, 820, "Счёт"), objects=[stamp], page=notes)) == ["Счёт", "PAID"]


def test_boxes_that_are_drawn_are_ticked_by_a_cross_or_a_letter():
    content = "".join(
        f"{x} 699 10 10 re S {put(x + 15, 700, text)}" for x, text in ((60, "Tea"), (160, "Milk"), (260, "Jam"))
    )
    content += "160 699 m 170 709 l S 160 709 m 170 699 l S " + put(262, 700, "x")
    content += "1 0 0 rg 60 599 10 10 re B 0 g " + put(75, 600, "Sales")
    assert lines_of(written(content)) == ["☐ Tea\t☒ Milk\t☒ Jam", "Sales"]


XFA = """<xdp:xdp xmlns:xdp="http://ns.adobe.com/xdp/"><template xmlns="http://www.xfa.org/schema/xfa-template/3.3/">
<subform name="form" layout="tb"><draw><value><text>Claim</text></value></draw>
<subform><field name="town" y="2cm"><bind match="dataRef" ref="$.home.town"/></field>
<draw y="5mm"><value><text>Town</text></value></draw></subform>
<field name="who"><caption><value><text>Name</text></value></caption></field>
<field name="old" presence="hidden"/>
<field name="size"><items><text>Large</text></items><items save="1"><text>l</text></items></field>
<field name="paid"><ui><checkButton/></ui><caption><value><text>Paid</text></value></caption></field>
<subform name="item" layout="row"><occur max="-1"/><field name="what"/><field name="cost"/></subform>
</subform></template><xfa:datasets xmlns:xfa="http://www.xfa.org/schema/xfa-data/1.0/"><xfa:data><form>
<who>Ida Berg</who><old>Bo</old><size>l</size><paid>1</paid><home><town>Lund</town></home>
<item><what>Bus</what><cost>4</cost></item><item><what>Inn</what><cost>90</cost></item>
</form></xfa:data></xfa:datasets></xdp:xdp>"""


def test_an_xfa_form_is_read_from_its_xml(caplog):
    catalog = "/NeedsRendering true /AcroForm << /Fields [] /XFA 5 0 R >>"
    assert lines_of(written(put(60, 700, "Please wait..."), stream(XFA), catalog=catalog)) == [
        *("Claim", "Town", "Lund", "Name\tIda Berg", "Large", "☒ Paid", "Bus\t4", "Inn\t90")
    ]
    field = "<< /Subtype /Widget /FT /Tx /T (who[0]) /Parent 7 0 R /Rect [110 695 200 715] >>"
    others = {"page": "/Annots [6 0 R]", "catalog": "/AcroForm << /Fields [7 0 R] /XFA 5 0 R >>"}
    data = written(put(60, 700, "Name:"), stream(XFA), field, "<< /T (form[0]) /Kids [6 0 R] >>", **others)
    assert read(data).text.split() == ["Name:", "Ida", "Berg"] and not caplog.records


def test_an_xfa_form_has_a_limit(monkeypatch):
    monkeypatch.setattr(xfa, "MOST_PARTS", 3)
    with pytest.raises(InputError, match="limit of 3 parts"):
        read(written("", stream(XFA), catalog="/AcroForm << /XFA 5 0 R >>"))


def test_attachments_are_named():
    catalog = "/Names << /EmbeddedFiles << /Names [(a) << /F (terms.docx) >> (b) << /F (factur-x.xml) >>] >> >>"
    assert read(written(OLD, catalog=catalog)).unread == "what is attached (terms.docx)"


def test_time_grows_in_step_with_a_crowded_page():
    def seconds(rows):
        cells = [(x, y) for x in range(20, 500, 60) for y in range(rows)]
        content = "".join(f"{put(x, 20 + 9 * y, f'a{y}', 6)} {x} {22 + 9 * y} 40 0.3 re f " for x, y in cells)
        data, start = written(content, page="/MediaBox [0 0 595 9000]"), time.thread_time()
        assert len(lines_of(data)) == rows
        return time.thread_time() - start

    assert seconds(400) < 20 * seconds(50)


def test_a_row_that_is_drawn_line_by_line_is_whole():
    rows = [
        ["Sent:", "Due:"],
        ["2 May", "9 June"],
        ["", ""],
        ["Parts may be late in", "We keep a stock of"],
        ["winter", "spares"],
    ]
    assert lines_of(written(grid(rows, "by row"))) == [
        *("Sent: 2 May\tDue: 9 June", "Parts may be late in winter\tWe keep a stock of spares")
    ]


def test_a_heading_whose_letters_are_set_apart_has_whole_words():
    def page(canvas):
        x = 72
        for letter in "SKILLS TO DATE":  # One by one and kerned, as a browser prints them.
            canvas.drawString(x, 600, letter)
            x += canvas.stringWidth(letter) + (2.4 if letter in "AT" else 3.6)

    assert lines_of(drawn(page)) == ["SKILLS TO DATE"]


def test_a_block_beside_the_totals_is_no_cell_of_their_first_row():
    block = ["Payment details", "Bank: Dock Mutual", "Account: 7182", "pay@dock.example"]
    page = "".join(put(72, 500 - 14 * at, text) for at, text in enumerate(block))
    for at, (label, value) in enumerate([("Subtotal", "80.00"), ("Tax", "16.00"), ("Total", "96.00")]):
        page += put(350, 496 - 22 * at, label) + put(480, 496 - 22 * at, value)
    assert lines_of(written(page)) == [*block, "Subtotal\t80.00", "Tax\t16.00", "Total\t96.00"]


def test_a_table_keeps_its_header_on_its_next_page():
    def page(rows):
        return lambda canvas: [
            canvas.drawString(72 + 150 * x, 700 - 14 * y, text)
            for y, row in enumerate(rows)
            for x, text in enumerate(row)
        ]

    rows = [(f"Harbour {at}", f"{at}.50", f"{at}.90") for at in range(40)]
    document = read(drawn(page([("Zone", "Day", "Night"), *rows[:20]]), page(rows[20:])))
    assert document.text[document.pages[1] :].startswith("Zone\tDay\tNight\nHarbour 20\t20.50")


def test_empty_cells_keep_the_values_under_their_names():
    rows = [("Item", "Out", "In", "Balance"), ("Rent", "700.00", "", "300.00"), ("Wages", "", "900.00", "1200.00")]
    page = "".join(put(72 + 110 * x, 500 - 16 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row))
    assert lines_of(written(page)) == ["\t".join(row) for row in rows]


def test_captions_in_one_row_go_with_the_addresses_below_them():
    blocks = [
        ["From", "Weir Mill", "1 Weir Road", "Leeds LS2 9JT"],
        ["Deliver to", "Annex", "9 Elm Close", "York YO2 3AB"],
    ]
    places = [(0, 0), (1, 0), *((x, y) for x in (0, 1) for y in (1, 2, 3))]
    page = "".join(put(72 + 250 * x, 500 - 15 * y, blocks[x][y]) for x, y in places)
    assert lines_of(written(page)) == blocks[0] + blocks[1]


def test_an_address_is_not_one_row_with_the_labels_beside_it():
    blocks = [["Bill to:", "Oak School", "4 Oak Lane", "York YO1 7HH"], ["Date: 9 May", "Due: 8 June", "Ref: OL-12"]]
    page = "".join(put(72 + 250 * x, 500 - 15 * y, text) for x in (0, 1) for y, text in enumerate(blocks[x]))
    assert lines_of(written(page)) == blocks[0] + blocks[1]
