"""Paragraphs and tables from a format that marks only where each paragraph, cell and row ends."""

from collections.abc import Iterable

from hf_mrc.documents.document import Block
from hf_mrc.documents.formats.common.grid import Cell, table_blocks
from hf_mrc.documents.formats.common.runs import Runs


class Flow(Runs):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: list[Block] = []
        self._rows: list[list[Cell]] = []
        self._row: list[Cell] = []
        self._cell: list[Block] = []

    def end_paragraph(self, in_table: bool, label: str = "", level: int = 0, is_listed: bool = False) -> None:
        if not in_table and (self._rows or self._row or self._cell):
            self.end_row(())
            self._blocks += [*table_blocks(self._rows), *self._cell]
            self._rows, self._cell = [], []
        if (text := self.take()).strip():
            (self._cell if in_table else self._blocks).append(Block(label + text, level, is_listed and not level))

    def end_cell(self) -> None:
        self._row.append(Cell(self._cell))
        self._cell = []

    def end_row(self, covered: Iterable[bool]) -> None:
        """`covered` says of each cell whether it is merged with the one above."""
        for cell, is_covered in zip(self._row, covered, strict=False):
            cell.is_covered = is_covered
        self._rows.append(self._row)
        self._row = []

    def blocks(self) -> list[Block]:
        self.end_paragraph(in_table=False)
        return self._blocks
