"""Split text into named columns of cells: detect the separator, the tables, their headers and rows."""
