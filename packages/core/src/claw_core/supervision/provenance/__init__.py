"""Where a call's purpose and destinations come from: the user's words, a trustworthy field, or untrusted text."""
