"""What the formats share, so that one text reads alike in all of them.

1. `charsets`: from bytes to characters.
2. `symbols`: what a font of symbols draws, and raised figures. `colours`: white on white.
3. `runs`: from characters to a paragraph, which `numbering` may give a list's number.
4. `grid` and `sheet_layout`: from cells to rows, in a table and in a sheet or a CSV file.
5. `headers`: repeats a long table's header.
"""
