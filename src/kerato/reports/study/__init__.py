"""What the staging, progression and validation reports share."""
