"""A mail assistant for several users, as a FastAPI application. docs/guides/web-app.md explains it."""
