"""The four nouns (Table, Findings, Step, Recipe) and the errors."""
