"""Exports a reader to ONNX, with the code that answers by it."""
