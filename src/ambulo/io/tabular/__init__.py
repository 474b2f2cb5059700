"""Tables of samples: text and workbooks, and what their columns, dates and numbers mean."""
