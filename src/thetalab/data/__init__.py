"""Reading tables, deciding what each column is, and assigning rows to parts."""
