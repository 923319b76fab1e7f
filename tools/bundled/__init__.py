"""Rebuilds the bundled reader: python -m tools.bundled --help"""
