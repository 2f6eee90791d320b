"""Markdown tables, printed a row at a time so that a long run shows its progress."""


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row("---", *["--:"] * (len(names) - 1))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
