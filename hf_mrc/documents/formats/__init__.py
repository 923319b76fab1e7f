"""From a file's bytes to a `Document`.

`choice` picks the reader, and gives it the bytes and their `Origin`. The readers are in `pdf`, `scans`, `office`,
`mail` and `web`. The first two find only where words stand, and `layout` makes text of that. The others know their
paragraphs and tables, and write them out through `common`.
"""
