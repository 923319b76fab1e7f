"""From words with places, as a PDF or a scan gives them, to paragraphs and rows.

`order` takes a page through steps 1 to 4, and sorts its lines as they are read.

1. `lines`: words on one baseline, in cells. `scripts` turns round those that run from the right.
2. `columns`: parts the lines that run across two columns of text.
3. `rows`: joins the lines of a row whose cells wrap.
4. `stacks`: joins what stands side by side, as a label and its value do.
5. `paragraphs`: paragraphs, headings and running heads, over all the pages.
"""
