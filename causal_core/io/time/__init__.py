"""Detect and parse the time axis, and align times to a regular grid."""
