"""Label files in; tables and counts out. Nothing here imports JAX."""
