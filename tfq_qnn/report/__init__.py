"""Reports of finished studies."""
