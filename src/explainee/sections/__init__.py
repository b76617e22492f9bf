"""Optional parts of the comparison. Each gives a table, a figure and a piece of the page."""
