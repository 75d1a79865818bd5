"""The application's changes to hosted tools: what a model is shown, what is sent, and what comes back."""
