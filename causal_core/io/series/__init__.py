"""Select the measurement and group columns, and arrange the series in time order."""
