"""The resumable runner, on cores or on a cluster."""
