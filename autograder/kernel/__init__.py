"""Names that built notebooks import, and which therefore never move."""
