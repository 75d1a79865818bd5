"""OAuth for remote MCP servers, with tokens for each user.

The SDK's `OAuthClientProvider` waits for the browser inside a request, and keeps the login in memory. Here each
step goes through the store, so that any worker can take the next. The SDK supplies the documents' models, the
addresses at which to look for them, and the rules for scopes and issuers.
"""
