"""Turning an API's OpenAPI document into tools."""
