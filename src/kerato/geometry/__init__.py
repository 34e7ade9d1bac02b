"""Corneal surfaces, their maps and the solid between them."""
