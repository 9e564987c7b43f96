"""Our own file format, and the migration of its earlier versions."""
