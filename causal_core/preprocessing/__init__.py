"""Turn tables into series that the methods can use: validation, gap filling, resampling and transforms."""
