"""Documents, slides and workbooks.

- Microsoft's zipped formats: `package` opens the parts, and `word` (with `word_styles`), `slides` or `workbook` walks
  them. All three may hold a `drawing` or `equations`.
- LibreOffice's: `package`, then `opendocument`.
- `rtf`, and `word97` (with `word97_file`): a stream of characters, which `flow` cuts into paragraphs and tables.
"""
