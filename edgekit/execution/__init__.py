"""One device from start to finish."""
