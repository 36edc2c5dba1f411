"""Long recordings: their shots, what happens in each, and the table of segments."""
