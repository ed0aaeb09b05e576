"""`validate` on one device: checks of the files, and then a ladder of steps for each backend."""
