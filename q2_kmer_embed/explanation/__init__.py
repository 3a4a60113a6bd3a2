"""Attribution of predictions to sequences, and taxonomies."""
