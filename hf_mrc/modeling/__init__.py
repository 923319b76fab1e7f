"""Configs, models and their layers in plain PyTorch. Files here import only their siblings."""
