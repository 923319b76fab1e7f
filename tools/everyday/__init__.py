"""Generates everyday texts with questions, from model-written templates."""
