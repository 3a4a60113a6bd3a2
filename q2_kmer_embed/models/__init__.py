"""The learners, which know nothing of how they are validated."""
