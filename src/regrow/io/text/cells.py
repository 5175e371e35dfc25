"""Text in a table, which must stay text in a spreadsheet."""

import re

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def csv_cell(text: str) -> str:
    """Quote text for a CSV file. An apostrophe in front keeps a spreadsheet from running it as a formula."""
    text = f"'{text}" if _FORMULA.match(text) else text
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",;|\t\r\n]|^\s|\s$', text) else text


def unguarded(cell: str) -> str:
    """Take off the apostrophe that `csv_cell` put in front of a formula."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
