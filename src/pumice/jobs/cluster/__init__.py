"""What jobs do otherwise on a cluster: executors read and write the files. The analyses are the same."""
