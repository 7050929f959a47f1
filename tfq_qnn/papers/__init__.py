"""Reproductions of the papers behind the layers."""
