"""The readers as ONNX graphs, built from their weights without torch."""
