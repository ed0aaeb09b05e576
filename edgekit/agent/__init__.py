"""What `edgekit farm` starts on a host: it takes in the files, runs pytest-xdist, and sends the results."""
