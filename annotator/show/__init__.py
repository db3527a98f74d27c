"""Results for people: diagrams, marked text and the report. All of a user's text is escaped here."""
