"""Tables, as people and programs save them.

`rows.py` splits a file into cells, and `read.py` finds its header and makes a `Table`. That finds
columns by `names.py`, and reads their cells by `numbers.py`. The other files are kinds of table.
"""
