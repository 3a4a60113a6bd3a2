"""The classifier that goes from sequences to a prediction, by blending several representations."""
