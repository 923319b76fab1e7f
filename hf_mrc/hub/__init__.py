"""Checkpoints that carry their code, model cards, and uploads."""
