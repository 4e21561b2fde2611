"""Calling a REST API as its OpenAPI document declares."""
