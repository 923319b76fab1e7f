"""HTML, and the formats that come down to it: `markdown` is rendered, and an `epub` is unpacked.

1. `tree`: parses the markup.
2. `css`: finds each element's style.
3. `html`: walks the tree, and keeps what is seen.
"""
