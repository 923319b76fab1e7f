"""Which cells a person should check, and which rows are most worth correcting."""

from hf_mrc.fields.cells import Cell, quoted


def weigh(columns: list[list[tuple[Cell, str]]]) -> None:
    """Gives each of a field's cells, which come with their texts, its risk and its doubt."""
    for cell, text in (pair for column in columns for pair in column):
        if cell.choices and not cell.is_checked:
            fault = next(filter(None, (item.fault for item in cell.items)), None)
            choice = min(cell.choices, key=lambda one: one.score)
            cell.risk = 1.0 if fault else 1 - choice.score
            rival = quoted(text[choice.rival_start : choice.rival_end]) or "empty"
            cell.doubt = fault or (f"could be {rival}" if cell.risk > 0.3 else None)


def worth_correcting(rows: list[dict[str, Cell]], texts: list[str | None], count: int) -> list[int]:
    risks = {at: sum(one.risk for one in row.values() if not one.is_checked) for at, row in enumerate(rows)}
    return sorted((at for at in risks if risks[at]), key=lambda at: -risks[at])[:count]
