"""The seeded fault test. See docs/farm.md."""
