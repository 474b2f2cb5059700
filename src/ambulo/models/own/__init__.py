"""A researcher's own method. Only a caller's own argument leads here: never a stored model, or a file of settings."""
