"""The backbone in torch."""
