"""What a piece of text means."""
