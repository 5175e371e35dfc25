"""The rows of `table.py`. Each group is a module with `TITLE`, `ROWS` and `NOTE`."""
