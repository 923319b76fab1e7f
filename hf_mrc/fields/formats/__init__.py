"""Each kind of table: how it is read, and how columns are added with the rest left as it is."""
