"""Widgets and sections that pages share."""
