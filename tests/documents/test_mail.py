"""Emails, mailboxes, Outlook's messages, and what is attached."""

import io
import struct
from email.message import EmailMessage

import pytest
from compressed_rtf import compress
from reportlab.pdfgen.canvas import Canvas

from hf_mrc.documents import sources
from hf_mrc.documents.document import NotADocument
from hf_mrc.documents.formats import scans
from hf_mrc.files import limits
from tests.documents.office_files import compound, read, talk, zipped


def letter(body="See these.", **files):
    message = EmailMessage()
    message["Subject"] = "Offer"
    message.set_content(body)
    for name, data in files.items():
        message.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return message


def place_of(document, text):
    return [name for start, name in [(0, ""), *document.places] if start <= document.text.index(text)][-1]


def offer():
    canvas = Canvas(stream := io.BytesIO())
    for text in ("Dear Bo.", "We ask 410."):
        canvas.drawString(72, 500, text)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def test_a_mailbox_names_its_messages_their_attachments_and_their_pages(tmp_path):
    deleted = letter("Gone.")
    deleted["X-Mozilla-Status"] = "0009"
    messages = (
        letter(">From here on.\nFrom now\nNote: yes"),
        letter(offer_pdf=offer(), a_pptx=talk(), b_zip=zipped({"a": "", "b": ""})),
        deleted,
    )
    document = read(
        tmp_path, "Inbox", b"\n".join(b"From - Mon May  5 09:00:00 2025\n" + one.as_bytes() for one in messages)
    )
    assert document.text.startswith("Subject: Offer\n\nFrom here on.\nFrom now\nNote: yes\n\nSubject: Offer")
    assert [place_of(document, text) for text in ("here on", "See these", "410", "North")] == [
        *("message 1", "message 2", "message 2, attachment offer.pdf, page 2", "message 2, attachment a.pptx, slide 3")
    ]
    assert "Gone" not in document.text and not document.pages
    assert document.unread == "b.zip (it is an archive of 2 files. Unpack it) in message 2"


def test_logos_make_no_note_but_a_photo_does(tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "can_read_scans", lambda: False)
    message = letter()
    message.add_alternative("<img src='cid:logo'>", "html")
    message.add_attachment(b"\x89PNG", "image", "png", filename="logo.png", cid="<logo>")
    message.add_attachment(b"\xff\xd8\xff", "image", "jpeg", filename="reçu.jpg", cid="<other>")
    document = read(tmp_path, "a.eml", message.as_bytes())
    assert document.text == "Subject: Offer\n\nSee these."
    assert document.unread.startswith("reçu.jpg (it is a picture.") and "hf-mrc[ocr]" in document.unread
    assert "logo" not in document.unread


def test_files_in_files_end_at_a_limit(tmp_path):
    data = b"Subject: Core\n\nThe core."
    for depth in range(1, sources.DEEPEST + 2):
        document = read(tmp_path, "a.eml", data := letter(a_eml=data).as_bytes())
        assert ("The core." in document.text) == (depth <= sources.DEEPEST) == ("limits" not in document.unread)


def test_a_long_attachment_does_not_cost_the_email(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CONTEXT_CHARACTERS", 200)
    document = read(tmp_path, "a.eml", letter(a_txt=b"a" * 90, b_txt=b"b" * 90).as_bytes())
    assert document.text.endswith("a" * 90) and "limits" in document.unread


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Content-Type: text/plain; charset=what?\n\nZoë".encode(), "Zoë"),
        (b"Content-Type: text/plain; charset=hex\n\nIda", "Ida"),
        ("Content-Type: text/plain; charset=utf-8\n\nZoë’s café ".encode() + b"\xff9", "Zoë’s café \ufffd9"),
        ("Content-Type: text/plain; charset=gb2312\n\n镕基".encode("gbk"), "镕基"),
        ("Content-Type: text/html\n\n<meta charset=koi8-r>Да".encode("koi8-r"), "Да"),
        (b'To: a@, "\nFrom: <@[>\nDate: soon\n\nHi', 'From: @[\nTo: a@, "\nDate: soon\n\nHi'),
        (b"Subject: =?nothing?Q?Hi_?= =?utf-8?B?ww==?=\n =?utf-8?B?qQ==?= x\n\nHi", "Subject: Hi é x\n\nHi"),
        ("Subject: Да\nContent-Type: text/plain; charset=cp1251\n\nНет".encode("cp1251"), "Subject: Да\n\nНет"),
        ("Subject: Zoë\r\n\r\nHi".encode("utf-16"), "Subject: Zoë\n\nHi"),
        (b"Content-Type: multipart/mixed; boundary=lost; name*\n\nHi", "Hi"),
        (b"Content-Transfer-Encoding: base64 \n\nSGk= ", "Hi"),
        (b"Subject: Old Mac\r\rHi\rBo", "Subject: Old Mac\n\nHi\nBo"),
    ],
    ids=range(12),
)
def test_no_email_is_refused_for_a_label_a_byte_or_an_address(source, text, tmp_path):
    assert read(tmp_path, "a.eml", source).text == text


def storage(skipped, numbers=(), **properties):
    """Properties are named p and their id in hexadecimal."""
    streams = {"__properties_version1.0": bytes(skipped) + b"".join(struct.pack("<HH4xQ", *one) for one in numbers)}
    for key, value in properties.items():
        kind = {str: "001F", bytes: "0102", dict: "000D"}[type(value)]
        streams[f"__substg1.0_{key[1:]}{kind}"] = value.encode("utf-16-le") if isinstance(value, str) else value
    return streams


def test_outlook(tmp_path):
    inner = storage(24, p0037="Old", p1009=compress(rb"{\rtf1 It was {\strike 3} 4.}", compressed=True))
    message = storage(
        32, [(0x40, 0x39, 133_000_000_000_000_000), (3, 0x3FDE, 1251)],
        p0037="Rent", p0C1A="Ida", p0C1F="/O=MILL/CN=IDA@X", p5D01="ida@a.example", p1000="Plain",
        p1013="<p>Да<img src='cid:l'>".encode("cp1251"),
    ) | {
        "__recip_version1.0_#00000000": storage(8, [(3, 0xC15, 2)], p3001="Bo", p39FE="bo@a.example"),
        "__attach_version1.0_#00000000": storage(8, p3707="a.txt", p3701=b"It is 5."),
        "__attach_version1.0_#00000001": storage(8, p3707="l.png", p3701=b"\x89PNG", p3712="l"),
        "__attach_version1.0_#00000002": storage(8, p3001="Old", p3701=inner),
    }  # fmt: skip
    document = read(tmp_path, "a.msg", compound(message))
    assert document.text.split("\n\n") == [
        "From: Ida <ida@a.example>\nCc: Bo <bo@a.example>\nDate: Sat, 18 Jun 2022 04:26:40 +0000\nSubject: Rent",
        *("Да", "Attached: a.txt", "It is 5.", "Attached: Old", "Subject: Old", "It was 4."),
    ]
    assert (place_of(document, "It is 5"), document.unread) == ("attachment a.txt", "")


@pytest.mark.parametrize(
    ("name", "data"), [("a.MP4", b"x"), ("a.woff2", b"x"), ("a.svg", "<svg/>"), ("ls", b"\x7fELF")]
)
def test_what_is_plainly_no_document(name, data, tmp_path):
    with pytest.raises(NotADocument, match=name):
        read(tmp_path, name, data)
