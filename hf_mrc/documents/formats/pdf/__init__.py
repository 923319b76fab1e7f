"""PDF, through PDFium. The libraries' own text has hidden and struck-out words, and lacks a form's values.

`reader` takes each page through these steps, and then hands its words to `layout`:

1. `forms`: what was filled in or typed onto the page. An `xfa` form may replace all the pages.
2. `drawing` and `glyphs`: the page's shapes and its characters.
3. `hidden`: leaves out the characters that are not seen.
4. `words`: joins the rest into words. `pictures` adds those that OCR finds.
5. `labels`: puts each entry and check box beside its label.
"""
