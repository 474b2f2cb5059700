"""Methods, their settings, the training loop and model folders."""
