"""Markdown tables on standard output. Each row is flushed, because the next may take minutes."""


def print_row(cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(titles):
    print_row(titles)
    print_row(["---"] * len(titles))


def print_table(titles, rows):
    print_header(titles)
    for cells in rows:
        print_row(cells)
    print(flush=True)
