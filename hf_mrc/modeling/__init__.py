"""Configs, models and their layers in plain PyTorch. Start with `RNetModel.read` or `AoAModel.read`."""
