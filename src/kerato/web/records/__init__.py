"""The clinic's records: what is stored, how it is read, and every change to it."""
