"""From files, tables and lists to `Sequences`."""
