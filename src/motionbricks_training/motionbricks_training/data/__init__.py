"""From motion files to training batches."""
