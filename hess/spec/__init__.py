"""The run spec: its schema, defaults and messages."""
