"""Prints Markdown tables."""


def print_row(*cells: str | float) -> None:
    """Prints one row. Numbers have three significant digits."""
    texts = [cell if isinstance(cell, str) else f"{cell:.3g}" for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*columns: str) -> None:
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_section_header(title: str, *columns: str) -> None:
    """Prints a level-2 heading and the header of the table under it."""
    print(f"\n## {title}\n")
    print_header(*columns)
