"""Routing by topic: which broadcasts a follower gets, and whose skills fit a request."""
