"""From a live device, or a dump of its properties, to facts."""
