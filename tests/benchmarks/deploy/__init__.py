"""Deployment against the scripts that people write in its place. See docs/performance.md."""
