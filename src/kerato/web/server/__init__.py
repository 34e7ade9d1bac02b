"""Running, upgrading and backing up a clinic."""
