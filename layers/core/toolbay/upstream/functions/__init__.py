"""Invoking a Lambda function as a connector."""
