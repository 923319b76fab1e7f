"""Reads and writes tables: CSV, TSV, workbooks, JSON Lines and Parquet."""
