"""One module a command; each registers itself on `kerato.cli.app`."""
