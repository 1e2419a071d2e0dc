"""What people read about a result: offline HTML pages, graphs, and the wording that the terminal shares."""
