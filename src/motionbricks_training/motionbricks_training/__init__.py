"""Data preparation, networks, training and export of the backbone."""
