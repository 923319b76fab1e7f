"""The readers as ONNX graphs, built from their weights without torch.

They are written out, since torch 2.16 cannot trace and `torch.export` cannot follow the loops.
"""
