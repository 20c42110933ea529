"""Read files into a table with a time index, and record what was assumed.

`reader` is the entry point, and `pipeline` runs the stages in order: `sources`, `layout`, `values`, `time`
and `series`. A stage that drops, merges or reinterprets cells appends a `Note` to its ``notes`` argument.
"""
