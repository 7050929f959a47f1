"""The plan, the tools that write and differentiate one, and the search for a cheap order of products."""
