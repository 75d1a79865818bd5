"""A mail assistant for several users, as a FastAPI application. docs/web-app.md explains it."""
