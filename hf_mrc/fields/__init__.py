"""Asks the same questions of every row of a table, and gives the table back with the answers."""
