"""Running a macro once for each row of a table."""
