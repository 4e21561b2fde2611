"""Signing requests with an assumed role."""
