"""What the commands do, as functions that return typed results. `edgekit` offers them under its own name."""
