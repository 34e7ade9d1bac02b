"""The proportional-odds model, logit P(Y ≤ j) = θj − xβ: its fit, selection, checks and power."""
