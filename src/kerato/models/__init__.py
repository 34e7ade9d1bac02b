"""Model files: card, load, save, and who may be scored."""
