"""Renders fictional people through real CV tools, and labels what comes out."""
