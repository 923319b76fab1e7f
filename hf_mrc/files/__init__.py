"""From a path to its bytes, text or rows, within the limits. Nothing here imports torch or transformers."""
