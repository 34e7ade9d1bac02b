"""Published rules: signs, grades, noise limits and intervals."""
