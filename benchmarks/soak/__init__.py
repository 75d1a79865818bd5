"""A seeded soak: many users' agents, in every framework, while the vendor, the workers and the store fail.

The seed fixes the order of the stories. Timing decides which call a fault hits.
"""
