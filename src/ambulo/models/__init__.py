"""Methods and their settings, the training loop, model folders, and the models that ship."""
