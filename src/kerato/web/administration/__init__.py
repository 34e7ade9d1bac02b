"""Users, clinic settings, tokens and the audit log."""
