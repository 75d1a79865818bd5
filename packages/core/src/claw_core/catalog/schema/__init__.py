"""JSON Schema as data: the form shown to models, and the form that arguments are checked against."""
