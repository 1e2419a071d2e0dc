"""What Pumice keeps on disk for the user."""
