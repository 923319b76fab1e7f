"""Scores, and reports on a file of questions."""
